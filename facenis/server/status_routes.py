"""The API that says how the service is set up, and whether it works."""

from datetime import date
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from facenis.admin.info import GalleryInfo
from facenis.core.errors import GalleryError
from facenis.models.install import has_fused_models
from facenis.server.service import Served
from facenis.video.runner import State

public, router = APIRouter(), APIRouter()


class Health(BaseModel):
    status: Literal["ok", "degraded", "unavailable"]
    cameras: dict[str, State] | None = None


class Setup(BaseModel):
    stamp: str = Field(description="It differs after each change to the people, by anyone.")
    today: date = Field(description="By the server's clock.")
    models: Literal["in_use", "unused", "missing"] = Field(description="The deep models.")
    is_logging: bool
    unnamed_minutes: float = Field(description="How long an unnamed visit is held; 0 if not.")
    kiosk_token: str = Field(description="A token that can only call `/greet`.")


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


@router.get("/gallery")
async def info(service: Served) -> GalleryInfo:
    """Where the gallery is, its pipeline and its size."""
    return await service.run(service.gallery.info)


@router.get("/setup")
def setup(service: Served) -> Setup:
    """What is turned on, and whether the people have changed."""
    is_deep = bool(service.gallery.pipeline.embedders)
    return Setup(
        stamp=str(service.gallery.stamp),
        today=date.today(),
        models="in_use" if is_deep else "unused" if has_fused_models() else "missing",
        is_logging=service.cameras.is_logging,
        unnamed_minutes=service.cameras.unnamed.minutes,
        kiosk_token=service.kiosk_token,
    )
