"""The API. A photo only ever arrives as bytes, so no client can make it read a path or a URL."""

import asyncio
import base64
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Depends, File, Form, Request, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from facenis.admin.info import GalleryInfo
from facenis.api import Gallery
from facenis.core.errors import GalleryError, InputError
from facenis.core.names import clean_name
from facenis.core.rates import parse_rate
from facenis.core.results import Enrolment, Result
from facenis.drawing.sheet import encoded
from facenis.faces.detections import parse_choice
from facenis.gallery.records import Listing
from facenis.io.photos import is_large
from facenis.io.roster import Entry
from facenis.server.stream import EventStreams
from facenis.video.runner import Cameras, State

Answer = TypeVar("Answer")

_MOST_PHOTOS = 50


@dataclass(frozen=True)
class Service:
    gallery: Gallery
    cameras: Cameras
    streams: EventStreams
    pool: Executor
    pool_for_large: Executor
    """Large photos wait for memory, and must not hold the threads that other requests need."""

    async def run(self, work: Callable[[], Answer], *photos: bytes, whole: bool = False) -> Answer:
        """Do the work on these photos, on one of a few threads. `whole`: at their full size."""
        has_large = await asyncio.to_thread(lambda: any(is_large(p, whole=whole) for p in photos))
        pool = self.pool_for_large if has_large else self.pool
        return await asyncio.wrap_future(pool.submit(work))


async def _service(request: Request) -> Service:
    return request.app.state.service


class Reading(BaseModel):
    # A misspelt rate must not pass for the default.
    model_config = ConfigDict(extra="forbid")

    cropped: bool = Field(False, description="The image is already a face.")
    face: str | None = Field(None, description="center, largest, or a number from the left.")
    smallest_face: int | None = Field(None, description="Look for faces down to this many pixels.")

    @property
    def is_whole(self) -> bool:
        return self.smallest_face is not None

    def options(self) -> dict[str, Any]:
        face = parse_choice(self.face)
        return {"cropped": self.cropped, "face": face, "smallest_face": self.smallest_face}


class Judging(Reading):
    photo: UploadFile = File(description="An image file.")
    false_match_rate: str | None = Field(None, description="As 0.001 or 0.1%.")

    def options(self) -> dict[str, Any]:
        rate = self.false_match_rate and parse_rate(self.false_match_rate)
        return super().options() | {"false_match_rate": rate or None}


class Search(Judging):
    top: int = Field(3, ge=1, le=100, description="How many candidates to list.")


class Claim(Judging):
    person: str = Field(description="Who the photo is said to show.")


class Offer(Reading):
    person: str = Field(description="A new or an enrolled person's name.")
    photo: list[UploadFile] = File(max_length=_MOST_PHOTOS, description="Repeat it for several.")
    force: bool = Field(False, description="Overrule the guards.")


class Explained(BaseModel):
    result: Result
    threshold: float | None
    sentence: str
    picture: str = Field(description="A PNG, as a data: URL.")


class Health(BaseModel):
    status: Literal["ok", "degraded", "unavailable"]
    cameras: dict[str, State] | None = None


class Problem(BaseModel):
    detail: str


async def _check_form(request: Request) -> None:
    """Of a repeated field only the last would count."""
    if request.method == "POST":
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise InputError("send a multipart form with the file itself: curl -F photo=@FILE")
        counts = Counter(name for name, _ in (await request.form()).multi_items())
        if request.url.path.endswith("/people"):
            del counts["photo"]
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise InputError(f"{repeated[0]}: give it only once")


Served = Annotated[Service, Depends(_service)]
_UPLOAD = Form(media_type="multipart/form-data")

public = APIRouter()
private = APIRouter(dependencies=[Depends(_check_form)])


@public.get("/health", response_model=Health)
def health(service: Served) -> Response:
    """Whether the gallery can be read, and the cameras and sinks work. It needs no token."""
    states = {camera.name: camera.state for camera in service.cameras.states()}
    cameras = {"cameras": states} if states else {}
    try:
        _ = service.gallery.pipeline
    except GalleryError:
        return JSONResponse({"status": "unavailable"} | cameras, 503)
    is_stuck = any(sink.problem for sink in service.cameras.sink_states())
    is_degraded = is_stuck or {"lost", "failed"} & set(states.values())
    return JSONResponse({"status": "degraded" if is_degraded else "ok"} | cameras)


@private.post("/identify")
async def identify(service: Served, form: Annotated[Search, _UPLOAD]) -> list[Result]:
    """A result for each face from left to right, or one that says `no_face`."""
    photo, ask = await form.photo.read(), service.gallery.identify
    results = await service.run(
        lambda: ask(photo, top=form.top, **form.options()), photo, whole=form.is_whole
    )
    return [replace(result, path=form.photo.filename) for result in results]


@private.post("/verify")
async def verify(service: Served, form: Annotated[Claim, _UPLOAD]) -> Result:
    """Whether a photo shows one given person. It does only if `status` is `match`."""
    photo, ask = await form.photo.read(), service.gallery.verify
    result = await service.run(
        lambda: ask(form.person, photo, **form.options()), photo, whole=form.is_whole
    )
    return replace(result, path=form.photo.filename)


@private.post("/explain")
async def explain(service: Served, form: Annotated[Search, _UPLOAD]) -> Explained:
    """Why one face gets the answer that it does, as a sentence and a picture."""
    photo = await form.photo.read()

    def draw() -> Explained:
        why = service.gallery.explain(photo, top=form.top, **form.options())
        return Explained(
            result=replace(why.result, path=form.photo.filename),
            threshold=why.threshold,
            sentence=why.sentence,
            picture="data:image/png;base64,"
            + base64.b64encode(encoded(why.picture, ".png")).decode(),
        )

    return await service.run(draw, photo, whole=form.is_whole)


@private.get("/gallery")
async def info(service: Served) -> GalleryInfo:
    """Where the gallery is, its pipeline and its size."""
    return await service.run(service.gallery.info)


@private.get("/people")
async def list_people(service: Served) -> list[Listing]:
    """Everyone who is enrolled."""
    return await service.run(lambda: [person.listing() for person in service.gallery.people()])


@private.post("/people")
async def enroll(service: Served, form: Annotated[Offer, _UPLOAD]) -> list[Enrolment]:
    """Add photos of one person, and say what became of each."""
    photos = [await photo.read() for photo in form.photo]
    entries = [Entry(clean_name(form.person), photo) for photo in photos]
    outcomes = service.gallery.enroll_many
    stored = await service.run(
        lambda: list(outcomes(entries, force=form.force, workers=1, **form.options())),
        *photos,
        whole=form.is_whole,
    )
    return [replace(o, path=photo.filename) for o, photo in zip(stored, form.photo, strict=True)]


@private.delete("/people/{person:path}", status_code=204)
async def remove(service: Served, person: str) -> None:
    """Erase a person."""
    await service.run(lambda: service.gallery.remove(person))


@private.get("/portraits/{person:path}", response_class=Response)
async def portrait(service: Served, person: str) -> Response:
    """A person's first enrolled face, as a JPEG."""
    picture = await service.run(lambda: encoded(service.gallery.portrait(person), ".jpg"))
    return Response(picture, media_type="image/jpeg")
