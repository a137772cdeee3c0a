"""The API of the cameras, their events and the visit log."""

import csv
import io
from collections.abc import AsyncIterator, Sequence
from dataclasses import astuple, fields
from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, ConfigDict, Field

from facenis.core.arrays import Array
from facenis.core.dates import parse_day
from facenis.core.results import Enrolment, Visit
from facenis.drawing.annotations import Mark, marked
from facenis.drawing.sheet import encoded
from facenis.events.outbox import OutboxState
from facenis.gallery.visit_log import Attendance, LoggedVisit
from facenis.io.tabular import inert
from facenis.server.forms import FORM, Fields, check_form
from facenis.server.pictures import data_url
from facenis.server.service import Served, Service
from facenis.server.wording import for_clients
from facenis.video.runner import CameraState
from facenis.video.watch import Moment

router = APIRouter(dependencies=[Depends(check_form)])


class LogQuery(BaseModel):
    # A misspelt filter must not pass for the whole log.
    model_config = ConfigDict(extra="forbid")

    person: str | None = Field(None, description="Only this person's visits.")
    camera: str | None = Field(None, description="Only those at this camera.")
    since: str | None = Field(None, description="The first day: a date, today or yesterday.")
    until: str | None = Field(None, description="The last day, which is included.")
    format: Literal["json", "csv"] = "json"

    def options(self) -> dict[str, Any]:
        days = {"since": self.since, "until": self.until}
        parsed = {name: parse_day(text) for name, text in days.items() if text is not None}
        return {"person": self.person, "camera": self.camera, **parsed}


class LatestFrame(BaseModel):
    clock: str | None
    width: int
    height: int
    faces: list[Mark] = Field(description="`status` is empty while a face is undecided.")
    picture: str = Field(description="A JPEG with nothing drawn on it, as a data: URL.")


class Assignment(Fields):
    person: str = Field(description="The enrolled person whose visit it was.")
    enrol: bool = Field(True, description="Add the picture to their photos.")
    force: bool = Field(False, description="Overrule the guards.")


@router.get("/events", response_class=EventSourceResponse)
async def events(service: Served) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events: `camera` for a state, `visit` once decided, and `ended` once over."""
    async for event in service.streams.follow():
        yield event


@router.get("/visits", response_model=list[LoggedVisit])
async def visits(service: Served, query: Annotated[LogQuery, Query()]) -> Any:
    """The visit log, oldest first."""
    rows = await service.run(lambda: service.gallery.visits(**query.options()))
    return _as_csv("visits", LoggedVisit, rows) if query.format == "csv" else rows


@router.get("/visits/daily", response_model=list[Attendance])
async def daily(service: Served, query: Annotated[LogQuery, Query()]) -> Any:
    """Each person's first and last sighting of each day."""
    rows = await service.run(lambda: service.gallery.attendance(**query.options()))
    return _as_csv("daily", Attendance, rows) if query.format == "csv" else rows


@router.get("/cameras")
async def cameras(service: Served) -> list[CameraState]:
    """Each camera's state, and what is wrong with it."""
    return service.cameras.states()


@router.get("/sinks")
async def sinks(service: Served) -> list[OutboxState]:
    """How many visits each sink and the log have taken, have waiting, and have lost."""
    return service.cameras.sink_states()


@router.get("/cameras/{camera:path}/frame")
async def frame(service: Served, camera: str) -> LatestFrame:
    """A camera's latest frame, with the box and label of each face in it."""
    moment, pixels = _latest(service, camera)
    picture, clock = await service.run(lambda: data_url(pixels)), moment.frame.clock
    return LatestFrame(
        clock=clock.isoformat(timespec="milliseconds") if clock else None,
        width=pixels.shape[1],
        height=pixels.shape[0],
        faces=moment.marks,
        picture=picture,
    )


@router.get("/cameras/{camera:path}/frame.jpg", response_class=Response)
async def marked_frame(service: Served, camera: str) -> Response:
    """A camera's latest frame as a JPEG, with the boxes and names drawn on it."""
    moment, pixels = _latest(service, camera)
    picture = await service.run(lambda: encoded(marked(pixels, moment.marks), ".jpg"))
    return Response(picture, media_type="image/jpeg")


@router.get("/unnamed")
async def unnamed(service: Served) -> list[Visit]:
    """The last few minutes' unnamed visits, newest first, if the server is set to hold them."""
    return service.cameras.unnamed.visits()


@router.get("/unnamed/{visit}", response_class=Response)
async def unnamed_picture(service: Served, visit: str) -> Response:
    """The face of an unnamed visit, as a JPEG."""
    return Response(service.cameras.unnamed.picture(visit), media_type="image/jpeg")


@router.post("/unnamed/{visit}")
async def assign(
    service: Served, visit: str, form: Annotated[Assignment, FORM]
) -> Enrolment | None:
    """Say whose visit it was. Unless its picture is refused, it is logged as theirs."""
    outcome = await service.run(
        lambda: service.cameras.unnamed.assign(
            visit, form.person, enrol=form.enrol, force=form.force
        )
    )
    return outcome and for_clients(outcome, None)


def _latest(service: Service, camera: str) -> tuple[Moment, Array]:
    if (runner := service.cameras.runners.get(camera)) is None:
        raise HTTPException(404, f"there is no camera called '{camera}': GET /cameras lists them")
    if (moment := runner.latest) is None or moment.frame.pixels is None:
        raise HTTPException(503, f"the camera '{camera}' has no picture now: GET /cameras says why")
    return moment, moment.frame.pixels


def _as_csv(name: str, kind: type, rows: Sequence[Any]) -> Response:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(field.name for field in fields(kind))
    writer.writerows(
        [cell.isoformat() if isinstance(cell, date) else inert(cell) for cell in astuple(row)]
        for row in rows
    )
    # Excel reads a download as UTF-8 only if it starts with a byte order mark.
    return Response(
        text.getvalue().encode("utf-8-sig"),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="{name}.csv"'},
    )
