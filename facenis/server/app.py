"""Puts the service together: its routes, its page, its threads, and what its errors become."""

from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.formparsers import MultiPartParser

from facenis import __version__
from facenis.api import Gallery
from facenis.parallel.threads import thread_count, without_inner_threads
from facenis.server import door_routes, people_routes, photo_routes, problems, status_routes
from facenis.server.middleware import LARGEST_UPLOAD, Gate, kiosk_token
from facenis.server.service import Service
from facenis.server.stream import EventStreams
from facenis.video.runner import Cameras

_PAGE = Path(__file__).parent / "page"
_ABOUT = (
    "Send the token as `Authorization: Bearer TOKEN`, and photos as multipart files. "
    "Without a liveness check, a photo held up to the camera passes. For a lock, "
    "let a badge say who someone claims to be, and `/verify` check that one name."
)


def create_app(
    gallery: Gallery, token: str, *, workers: int | None = None, cameras: Cameras | None = None
) -> FastAPI:
    """The service, as an ASGI application.

    Parameters
    ----------
    gallery
        It must stay open for as long as the application runs.
    token
        What clients must send: 16 characters or more.
    workers
        Threads for uploaded photos; by default one for each core.
    cameras
        From `Gallery.run_cameras`. Whoever started them closes them.
    """
    watched = cameras or gallery.run_cameras([])
    # Starlette would put a large upload, which may be a stranger's face, in a temporary file.
    MultiPartParser.spool_max_size = LARGEST_UPLOAD
    pool, pool_for_large = (ThreadPoolExecutor(thread_count(workers)) for _ in range(2))

    @asynccontextmanager
    async def running(_: FastAPI) -> AsyncIterator[None]:
        with without_inner_threads(), pool, pool_for_large:
            yield
        if cameras is None:
            watched.close()

    app = FastAPI(
        title="facenis",
        version=__version__,
        description=_ABOUT,
        lifespan=running,
        docs_url=None,  # FastAPI's own pages load their scripts from a CDN
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=problems.HANDLERS,
    )
    app.state.service = Service(
        gallery, watched, EventStreams(watched), kiosk_token(token), pool, pool_for_large
    )
    app.include_router(status_routes.public)
    for routes in (photo_routes, people_routes, door_routes, status_routes):
        # `Gate` checks the token. This only says so in the OpenAPI document.
        app.include_router(
            routes.router, dependencies=[Depends(HTTPBearer())], responses=problems.RESPONSES
        )
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_route("/", lambda _: FileResponse(_PAGE / "index.html"), include_in_schema=False)
    app.add_route("/docs", lambda _: FileResponse(_PAGE / "docs.html"), include_in_schema=False)
    app.add_route("/kiosk", lambda _: FileResponse(_PAGE / "kiosk.html"), include_in_schema=False)
    app.add_middleware(Gate, token=token)
    return app
