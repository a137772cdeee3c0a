"""Keeps several cameras watched in one process, each on a thread of its own."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Literal, TypeAlias

from facenis.core.errors import GalleryError, InputError
from facenis.core.names import name_key
from facenis.core.results import Visit
from facenis.engine.engine import Engine
from facenis.events.dispatch import Dispatcher
from facenis.events.outbox import OutboxState, cause_of
from facenis.events.unnamed import UnnamedVisits
from facenis.stages.protocols import Sink
from facenis.video.camera import Camera
from facenis.video.live import SLOWEST_RETRY
from facenis.video.watch import FrameLoop, Moment, prepare

State: TypeAlias = Literal["connecting", "watching", "lost", "finished", "failed"]
"""A lost camera is tried again for ever. `finished` and `failed` are final."""

_SECONDS_BETWEEN_PRUNINGS = 3600

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CameraState:
    name: str
    state: State
    frames: int
    """How many have been looked at."""
    problem: str | None


Listener: TypeAlias = Callable[[str, Visit | CameraState], None]
"""Called with "visit", "ended" or "camera" on a camera's thread, which it must not hold up."""


class CameraRunner:
    def __init__(
        self,
        engine: Engine,
        camera: Camera,
        dispatcher: Dispatcher,
        tell: Listener,
        unnamed: UnnamedVisits,
    ) -> None:
        self._engine, self._camera, self._dispatcher, self._tell = engine, camera, dispatcher, tell
        self._state: tuple[State, str | None] = "connecting", None
        self._frames, self._unnamed = 0, unnamed
        self.latest: Moment | None = None
        """The newest frame with its labelled faces, while there is one. It is never stored."""

    def state(self) -> CameraState:
        state, problem = self._state
        return CameraState(str(self._camera.name), state, self._frames, problem)

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            may_retry = True
            try:
                source = self._camera.open()
                may_retry = source.is_live  # a recording would announce its visits again
                loop = FrameLoop(self._engine, self._camera, source, self._dispatcher)
                with closing(loop.run(workers=1)) as moments:
                    for moment in moments:
                        self._take(moment, source.is_lost)
                        if stop.is_set():
                            break
                return self._change("finished")
            except Exception as error:  # noqa: BLE001 - one camera's trouble stays its own
                may_retry &= not isinstance(error, InputError)
                state: State = "lost" if may_retry else "failed"
                if self._state != (state, cause := cause_of(error)):
                    _log.warning("The camera %s is %s: %s", self._camera.name, state, cause)
                self._change(state, cause)
                if not may_retry:
                    return None
            stop.wait(SLOWEST_RETRY)
        return None

    def _take(self, moment: Moment, is_lost: bool) -> None:
        if is_lost:
            self._change("lost", "it has stopped sending video")
        elif moment.frame.pixels is not None:
            self.latest, self._frames = moment, self._frames + 1
            self._change("watching")
            self._unnamed.see(
                self.state().name, moment.frame.time, moment.frame.pixels, moment.marks
            )
        for visit in moment.events.announced:
            self._unnamed.hold(visit)
            self._tell("visit", visit)
        for visit in moment.events.ended:
            self._tell("ended", visit)

    def _change(self, state: State, problem: str | None = None) -> None:
        if state != "watching":
            self.latest = None  # an old picture would pass for the door as it is now
        if (state, problem) != self._state:
            self._state = state, problem
            self._tell("camera", self.state())


class Cameras:
    """Named cameras that share a gallery's models, the sinks and the log, until `close`."""

    def __init__(
        self,
        engine: Engine,
        cameras: Sequence[Camera],
        sinks: Sequence[Sink],
        log: bool,
        unnamed_minutes: float = 0,
    ) -> None:
        names = [camera.name for camera in cameras if camera.name]
        if len(set(map(name_key, names))) < len(cameras):
            raise InputError("each camera needs a name of its own")
        if cameras:
            prepare(engine)
        self._dispatcher = Dispatcher(sinks, engine.store if log else None)
        self._store, self.is_logging = engine.store, log
        self.unnamed = UnnamedVisits(engine, self._dispatcher, unnamed_minutes)
        self._listeners: list[Listener] = []
        self.runners = {
            name: CameraRunner(engine, camera, self._dispatcher, self._tell, self.unnamed)
            for name, camera in zip(names, cameras, strict=True)
        }
        for name in names:
            self._dispatcher.set_camera(name, False)
        self._stop = threading.Event()
        jobs = [*(runner.run for runner in self.runners.values()), self._keep_pruning]
        jobs += [self.unnamed.keep_forgetting] if unnamed_minutes else []
        self._threads = [threading.Thread(target=j, args=[self._stop], daemon=True) for j in jobs]
        for thread in self._threads:
            thread.start()

    def states(self) -> list[CameraState]:
        return [runner.state() for runner in self.runners.values()]

    def sink_states(self) -> list[OutboxState]:
        return self._dispatcher.states()

    @contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def close(self) -> None:
        """Stop, and deliver what is waiting. Raises `SinkError` if any visit has been lost."""
        self._stop.set()
        for thread in self._threads:
            thread.join()
        self._dispatcher.close()

    def _tell(self, kind: str, news: Visit | CameraState) -> None:
        for listener in list(self._listeners):
            listener(kind, news)

    def _keep_pruning(self, stop: threading.Event) -> None:
        """Old visits go on time, even if nobody comes or logging has been turned off."""
        while not stop.wait(_SECONDS_BETWEEN_PRUNINGS):
            with suppress(GalleryError), self._store.logging() as log:
                log.prune()
