"""From a source's frames to visits."""

import logging
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial

from facenis.core.errors import GalleryError, RebuiltError, TruncatedVideoError
from facenis.core.results import Visit
from facenis.drawing.annotations import Mark
from facenis.engine.engine import Engine
from facenis.engine.snapshot import Snapshot
from facenis.parallel.threads import ordered_map
from facenis.pipeline.pipeline import Pipeline
from facenis.pipeline.query import Query
from facenis.video.recording import Recording
from facenis.video.sources import Frame, Source
from facenis.video.timing import Timing
from facenis.video.tracks import Observation
from facenis.video.visits import VisitTracker

_log = logging.getLogger(__name__)


def watch(
    engine: Engine,
    address: str | os.PathLike[str] | int,
    query: Query,
    timing: Timing,
    annotate: str | os.PathLike[str] | None,
    workers: int | None,
) -> Generator[Visit]:
    if engine.snapshot().policy().calibration is None:
        raise GalleryError("following faces needs a calibration: run `facenis calibrate`")
    engine.warm_up()
    source, breaks = Source(address), list[TruncatedVideoError]()
    with ExitStack() as stack:
        frames = stack.enter_context(closing(source.frames()))
        recording = annotate and stack.enter_context(closing(Recording(annotate, source.rate)))
        loop = FrameLoop(engine, source, query, timing)
        # Frames that waited in line for a worker would be stale.
        threads = 1 if source.is_live else workers
        seen = ordered_map(loop.read, _until_a_break(frames, breaks), threads)
        for frame, pipeline, observations in stack.enter_context(closing(seen)):
            yield from loop.see(frame, pipeline, observations)
            if recording and frame.pixels is not None:
                marks = [
                    Mark(observation.box, *loop.tracker.label(observation))
                    for observation in observations
                ]
                recording.add(frame.pixels, frame.time, marks)
        yield from loop.finish()
    if breaks:
        raise breaks[0]


class FrameLoop:
    """Keeps a tracker going while the gallery is rebuilt or, for a live source, is away."""

    def __init__(self, engine: Engine, source: Source, query: Query, timing: Timing) -> None:
        self._engine, self._query, self._is_live = engine, query, source.is_live
        self._new_tracker = partial(VisitTracker, timing, query.false_match_rate, 1 / source.rate)
        self._pipeline, self._is_away = engine.pipeline, False
        self.tracker = self._new_tracker()

    def read(self, frame: Frame) -> tuple[Frame, Pipeline, list[Observation]]:
        pipeline = self._pipeline
        return frame, pipeline, observations_in(frame, pipeline, self._query)

    def see(self, frame: Frame, pipeline: Pipeline, observations: list[Observation]) -> list[Visit]:
        try:
            gallery = self._gallery()
            is_current = pipeline is self._pipeline
            visits = self.tracker.see(gallery, frame.time, observations) if is_current else []
        except RebuiltError:
            return []
        except GalleryError as error:
            if not self._is_live:
                raise
            if not self._is_away:
                _log.warning("Nobody can be named until the gallery is back: %s", error)
            self._is_away, self.tracker = True, self._new_tracker()
            return []
        self._is_away = False
        return visits

    def finish(self) -> list[Visit]:
        gallery = self._gallery()
        return self.tracker.finish(gallery)

    def _gallery(self) -> Snapshot:
        gallery = self._engine.snapshot()
        if gallery.pipeline is not self._pipeline:
            # What another pipeline made of a face cannot be compared with anything now.
            self._pipeline, self.tracker = gallery.pipeline, self._new_tracker()
        return gallery


def observations_in(frame: Frame, pipeline: Pipeline, query: Query) -> list[Observation]:
    described = [] if frame.pixels is None else query.described(pipeline, frame.pixels)
    return [
        Observation(box, features, pipeline.register([features]), frame.time, frame.clock)
        for box, features in described
    ]


def _until_a_break(frames: Iterable[Frame], breaks: list[TruncatedVideoError]) -> Iterator[Frame]:
    """The visits before the break are still reported."""
    try:
        yield from frames
    except TruncatedVideoError as error:
        breaks.append(error)
