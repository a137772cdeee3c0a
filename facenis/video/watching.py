"""From a source's frames to visits."""

import logging
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial

from facenis.engine import Engine
from facenis.errors import GalleryError, RebuiltError, TruncatedVideoError
from facenis.identification import Query
from facenis.pictures.marks import Mark
from facenis.pipeline import Pipeline
from facenis.results import Visit
from facenis.snapshot import Snapshot
from facenis.video.recording import Recording
from facenis.video.sources import Frame, Source
from facenis.video.timing import Timing
from facenis.video.tracks import Glimpse
from facenis.video.visits import Doorkeeper
from facenis.workers import ordered_map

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
        lookout = _Lookout(engine, source, query, timing)
        # Frames that waited in line for a worker would be stale.
        threads = 1 if source.is_live else workers
        seen = ordered_map(lookout.read, _until_a_break(frames, breaks), threads)
        for frame, pipeline, glimpses in stack.enter_context(closing(seen)):
            yield from lookout.see(frame, pipeline, glimpses)
            if recording and frame.pixels is not None:
                marks = [Mark(glimpse.box, *lookout.keeper.label(glimpse)) for glimpse in glimpses]
                recording.add(frame.pixels, frame.time, marks)
        yield from lookout.finish()
    if breaks:
        raise breaks[0]


class _Lookout:
    """Keeps a doorkeeper going while the gallery is rebuilt or, for a live source, is away."""

    def __init__(self, engine: Engine, source: Source, query: Query, timing: Timing) -> None:
        self._engine, self._query, self._is_live = engine, query, source.is_live
        self._new_keeper = partial(Doorkeeper, timing, query.false_match_rate, 1 / source.rate)
        self._pipeline, self._is_away = engine.pipeline, False
        self.keeper = self._new_keeper()

    def read(self, frame: Frame) -> tuple[Frame, Pipeline, list[Glimpse]]:
        pipeline = self._pipeline
        return frame, pipeline, glimpses_in(frame, pipeline, self._query)

    def see(self, frame: Frame, pipeline: Pipeline, glimpses: list[Glimpse]) -> list[Visit]:
        try:
            gallery = self._gallery()
            is_current = pipeline is self._pipeline
            visits = self.keeper.see(gallery, frame.time, glimpses) if is_current else []
        except RebuiltError:
            return []
        except GalleryError as error:
            if not self._is_live:
                raise
            if not self._is_away:
                _log.warning("Nobody can be named until the gallery is back: %s", error)
            self._is_away, self.keeper = True, self._new_keeper()
            return []
        self._is_away = False
        return visits

    def finish(self) -> list[Visit]:
        gallery = self._gallery()
        return self.keeper.finish(gallery)

    def _gallery(self) -> Snapshot:
        gallery = self._engine.snapshot()
        if gallery.pipeline is not self._pipeline:
            # What another pipeline made of a face cannot be compared with anything now.
            self._pipeline, self.keeper = gallery.pipeline, self._new_keeper()
        return gallery


def glimpses_in(frame: Frame, pipeline: Pipeline, query: Query) -> list[Glimpse]:
    described = [] if frame.pixels is None else query.described(pipeline, frame.pixels)
    return [
        Glimpse(box, features, pipeline.register([features]), frame.time, frame.clock)
        for box, features in described
    ]


def _until_a_break(frames: Iterable[Frame], breaks: list[TruncatedVideoError]) -> Iterator[Frame]:
    """The visits before the break are still reported."""
    try:
        yield from frames
    except TruncatedVideoError as error:
        breaks.append(error)
