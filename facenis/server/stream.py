"""Carries the cameras' events from their threads to the clients of `/events`."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import asdict

from fastapi.sse import ServerSentEvent

from facenis.core.results import Visit
from facenis.video.runner import Cameras, CameraState

_MOST_BEHIND = 1000


class EventStreams:
    def __init__(self, cameras: Cameras) -> None:
        self._cameras, self._is_closed = cameras, False
        self._queues: set[asyncio.Queue[ServerSentEvent | None]] = set()

    async def follow(self) -> AsyncIterator[ServerSentEvent]:
        """Each camera's state, and then whatever happens, until `close`."""
        loop, queue = asyncio.get_running_loop(), asyncio.Queue[ServerSentEvent | None]()

        def offer(event: ServerSentEvent) -> None:
            if queue.qsize() >= _MOST_BEHIND:
                self._end(queue)  # a client that has stopped reading must not fill the memory
            elif queue in self._queues:
                queue.put_nowait(event)

        def listener(kind: str, news: Visit | CameraState) -> None:
            loop.call_soon_threadsafe(offer, ServerSentEvent(event=kind, data=asdict(news)))

        if self._is_closed:
            return
        self._queues.add(queue)
        try:
            with self._cameras.listening(listener):
                for state in self._cameras.states():
                    listener("camera", state)
                while event := await queue.get():
                    yield event
        finally:
            self._queues.discard(queue)

    def close(self) -> None:
        """End every stream. Call it on the event loop."""
        self._is_closed = True
        for queue in list(self._queues):
            self._end(queue)

    def _end(self, queue: asyncio.Queue[ServerSentEvent | None]) -> None:
        if queue in self._queues:
            self._queues.remove(queue)
            queue.put_nowait(None)
