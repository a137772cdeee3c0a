"""From a source's frames to visits."""

import logging
import os
import secrets
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

from facenis.core.errors import GalleryError, RebuiltError, TruncatedVideoError
from facenis.core.names import clean_name
from facenis.core.results import Visit
from facenis.drawing.annotations import Mark
from facenis.engine.engine import Engine
from facenis.engine.snapshot import Snapshot
from facenis.events.dispatch import Dispatcher
from facenis.parallel.threads import ordered_map
from facenis.pipeline.pipeline import Pipeline
from facenis.stages.protocols import Sink
from facenis.video.camera import Camera
from facenis.video.frames import Frame
from facenis.video.reporting import Events, Reporter
from facenis.video.sampling import Task
from facenis.video.sources import Source
from facenis.video.tracking import Reading, Tracker

_log = logging.getLogger(__name__)


def watch(
    engine: Engine,
    camera: Camera,
    *,
    sinks: Sequence[Sink],
    log: bool,
    when_ended: bool,
    annotate: str | os.PathLike[str] | None,
    workers: int | None,
) -> Generator[Visit]:
    """See `Gallery.watch`."""
    prepare(engine)
    with ExitStack() as stack:
        dispatcher = stack.enter_context(closing(Dispatcher(sinks, engine.store if log else None)))
        source, recording = camera.open(), None
        loop = FrameLoop(engine, camera, source, dispatcher)
        if annotate:
            from facenis.video.recording import Recording

            recording = stack.enter_context(closing(Recording(annotate, source.rate)))
        for moment in stack.enter_context(closing(loop.run(workers))):
            yield from moment.events.ended if when_ended else moment.events.announced
            if recording and moment.frame.pixels is not None:
                recording.add(moment.frame.pixels, moment.frame.time, moment.marks)


def prepare(engine: Engine) -> None:
    """Check that the gallery can follow faces, and load its models."""
    if engine.snapshot().policy().calibration is None:
        raise GalleryError("following faces needs a calibration: run `facenis calibrate`")
    engine.warm_up()


@dataclass(frozen=True)
class Moment:
    """A frame, its labelled faces, and what happened at it."""

    frame: Frame
    marks: list[Mark] = field(default_factory=list)
    events: Events = field(default_factory=Events)


class FrameLoop:
    """Keeps a tracker going while the gallery is rebuilt or, for a live source, is away."""

    def __init__(
        self, engine: Engine, camera: Camera, source: Source, dispatcher: Dispatcher
    ) -> None:
        if not source.is_live:
            dispatcher.check_clock(camera.start)
        self._engine, self._camera, self._source = engine, camera, source
        self._dispatcher, self._name = dispatcher, camera.name or clean_name(source.camera)
        origin = str(source) if source.is_decoded else secrets.token_hex()
        self._reporter = Reporter(self._name, origin, camera.cooldown, dispatcher)
        self._tracker, self._is_away = self._new_tracker(engine.pipeline), False
        self._is_online = False

    def run(self, workers: int | None) -> Generator[Moment]:
        """A moment for each frame, and a last one without pixels at the end of a recording."""
        breaks, frame = list[TruncatedVideoError](), Frame(None, 0)
        # Frames that waited in line for a worker would be stale, and a program's may be live.
        if self._source.is_live or not (self._source.is_decoded or workers):
            workers = 1
        with ExitStack() as stack:
            stack.callback(self._set_online, False)
            stack.callback(lambda: self._start_afresh(self._tracker.pipeline))
            frames = stack.enter_context(closing(self._source.frames()))
            readings = ordered_map(_read, map(self._plan, _until_a_break(frames, breaks)), workers)
            for frame, tracker, reading in stack.enter_context(closing(readings)):
                self._set_online(not self._source.is_lost)
                yield self._see(frame, tracker, reading)
            gallery, ended = self._gallery()
            events = self._reporter.report(gallery, self._tracker.finish(gallery))
            last = Events(events.announced, ended + events.ended)
            yield Moment(Frame(None, frame.time), events=last)
        if breaks:
            raise breaks[0]

    def _plan(self, frame: Frame) -> tuple[Frame, Tracker, Task]:
        return frame, self._tracker, self._tracker.plan(frame)

    def _see(self, frame: Frame, tracker: Tracker, reading: Reading) -> Moment:
        try:
            gallery, ended = self._gallery()
            if tracker is not self._tracker:
                return Moment(frame, events=Events(ended=ended))
            step = tracker.see(gallery, frame, reading)
            events = self._reporter.report(gallery, step)
        except RebuiltError:
            return Moment(frame)
        except GalleryError as error:
            if not self._source.is_live:
                raise
            if not self._is_away:
                _log.warning("Nobody can be named until the gallery is back: %s", error)
            self._is_away = True
            return Moment(frame, events=Events(ended=self._start_afresh(self._tracker.pipeline)))
        self._is_away = False
        return Moment(frame, step.marks, events)

    def _gallery(self) -> tuple[Snapshot, list[Visit]]:
        """The gallery as it is now, and the visits that a change of its pipeline has ended."""
        gallery = self._engine.snapshot()
        # What another pipeline made of a face cannot be compared with anything now.
        is_same = gallery.pipeline is self._tracker.pipeline
        return gallery, [] if is_same else self._start_afresh(gallery.pipeline)

    def _start_afresh(self, pipeline: Pipeline) -> list[Visit]:
        old, self._tracker = self._tracker, self._new_tracker(pipeline)
        return self._reporter.end(old.abandon().ended)

    def _new_tracker(self, pipeline: Pipeline) -> Tracker:
        camera = self._camera
        return Tracker(pipeline, camera.query, camera.timing, camera.zones)

    def _set_online(self, is_online: bool) -> None:
        if is_online != self._is_online:
            self._is_online = is_online
            self._dispatcher.set_camera(self._name, is_online)


def _read(planned: tuple[Frame, Tracker, Task]) -> tuple[Frame, Tracker, Reading]:
    frame, tracker, task = planned
    return frame, tracker, tracker.read(frame, task)


def _until_a_break(frames: Iterable[Frame], breaks: list[TruncatedVideoError]) -> Iterator[Frame]:
    """The visits before the break are still reported."""
    try:
        yield from frames
    except TruncatedVideoError as error:
        breaks.append(error)
