"""What every route works with: the gallery, the cameras, and the threads."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from facenis.api import Gallery
from facenis.io.photos import is_large
from facenis.server.stream import EventStreams
from facenis.video.runner import Cameras

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Service:
    gallery: Gallery
    cameras: Cameras
    streams: EventStreams
    kiosk_token: str = field(repr=False)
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


Served = Annotated[Service, Depends(_service)]
