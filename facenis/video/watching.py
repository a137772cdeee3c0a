"""From a source's frames to visits."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial

from facenis.engine import Engine
from facenis.errors import GalleryError, RebuiltError, TruncatedVideoError
from facenis.identification import Query
from facenis.pictures.marks import Mark
from facenis.pipeline import Pipeline
from facenis.results import Visit
from facenis.video.recording import Recording
from facenis.video.sources import Frame, Source
from facenis.video.timing import Timing
from facenis.video.tracks import Glimpse
from facenis.video.visits import Doorkeeper
from facenis.workers import ordered_map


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
        # Frames that waited in line for a worker would be stale.
        read = partial(_read, engine, query)
        seen = ordered_map(read, _until_a_break(frames, breaks), 1 if source.is_live else workers)
        new_keeper = partial(Doorkeeper, timing, query.false_match_rate, 1 / source.rate)
        keeper, fingerprint = new_keeper(), engine.pipeline.fingerprint
        for frame, pipeline, glimpses in stack.enter_context(closing(seen)):
            gallery = engine.snapshot()
            if gallery.pipeline.fingerprint != fingerprint:
                # What another pipeline made of a face cannot be compared with anything now.
                keeper, fingerprint = new_keeper(), gallery.pipeline.fingerprint
            if pipeline.fingerprint == fingerprint:
                with suppress(RebuiltError):
                    yield from keeper.see(gallery, frame.time, glimpses)
            if recording and frame.pixels is not None:
                marks = [Mark(glimpse.box, *keeper.label(glimpse)) for glimpse in glimpses]
                recording.add(frame.pixels, frame.time, marks)
        if (gallery := engine.snapshot()).pipeline.fingerprint == fingerprint:
            yield from keeper.finish(gallery)
    if breaks:
        raise breaks[0]


def glimpses_in(frame: Frame, pipeline: Pipeline, query: Query) -> list[Glimpse]:
    described = [] if frame.pixels is None else query.described(pipeline, frame.pixels)
    return [
        Glimpse(box, features, pipeline.register([features]), frame.time, frame.clock)
        for box, features in described
    ]


def _read(engine: Engine, query: Query, frame: Frame) -> tuple[Frame, Pipeline, list[Glimpse]]:
    pipeline = engine.pipeline
    return frame, pipeline, glimpses_in(frame, pipeline, query)


def _until_a_break(frames: Iterable[Frame], breaks: list[TruncatedVideoError]) -> Iterator[Frame]:
    """The visits before the break are still reported."""
    try:
        yield from frames
    except TruncatedVideoError as error:
        breaks.append(error)
