"""Spreads work over the cores, or over a cluster."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import cv2
from threadpoolctl import threadpool_limits

from facenis.core.errors import InputError

if TYPE_CHECKING:
    from facenis.io.photos import PhotoSource
    from facenis.parallel.cluster import Cluster
    from facenis.parallel.processes import Processes
    from facenis.pipeline.pipeline import Pipeline

_AHEAD = 4  # items in hand for each thread, so that none is idle while results are stored

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

Workers: TypeAlias = "int | Cluster | Processes | None"
"""So many threads, other processes, or None for a thread on each core."""

Progress: TypeAlias = Callable[[int, int], None]
"""Told how many steps are done, and of how many."""


def ordered_map(
    work: Callable[[Item], Outcome], items: Iterable[Item], workers: Workers
) -> Generator[Outcome]:
    """Like `map`, on threads, with only a few items in hand at a time.

    Decoding, the networks and the matrix products all release the interpreter's lock. With other
    processes, the threads mostly wait on what they have passed to `delegate`.
    """
    count = thread_count(workers)
    with without_inner_threads():
        if count == 1:
            yield from map(work, items)
            return
        pending: deque[Future[Outcome]] = deque()
        pool = ThreadPoolExecutor(count)
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > _AHEAD * count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def delegate(
    workers: Workers,
    read: Callable[["Pipeline", "PhotoSource"], Outcome],
    pipeline: "Pipeline",
    photo: "PhotoSource",
) -> Outcome:
    """`read(pipeline, photo)`: in another process, if `workers` has any, and otherwise here."""
    if workers is None or isinstance(workers, int):
        return read(pipeline, photo)
    return workers.run(read, pipeline, photo)


def thread_count(workers: Workers) -> int:
    if workers is None:
        has_affinity = hasattr(os, "sched_getaffinity")
        return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    count = workers if isinstance(workers, int) else workers.photos_in_hand
    if count < 1:
        raise InputError(f"workers must be 1 or more, not {count}")
    return count


def reporting(
    items: Iterable[Item], total: int, progress: Progress | None, *, start: int = 0
) -> Iterator[Item]:
    for done, item in enumerate(items, start + 1):
        yield item
        if progress:
            progress(done, total)


class _InnerThreads:
    """BLAS's and OpenCV's thread counts belong to the process, so jobs that overlap share them."""

    def __init__(self) -> None:
        self._lock, self._jobs, self._undo = threading.RLock(), 0, ExitStack()

    @contextmanager
    def off(self) -> Iterator[None]:
        """While work is spread over photos, those libraries' own threads only compete with it."""
        with self._lock:
            self._jobs += 1
            if self._jobs == 1:
                self._undo.enter_context(threadpool_limits(1, user_api="blas"))
                self._undo.callback(cv2.setNumThreads, cv2.getNumThreads())
                cv2.setNumThreads(1)
        try:
            yield
        finally:
            with self._lock:
                self._jobs -= 1
                if not self._jobs:
                    self._undo.close()


without_inner_threads = _InnerThreads().off
