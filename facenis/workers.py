"""Spreads work over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeAlias, TypeVar

from facenis.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

Progress: TypeAlias = Callable[[int, int], None]
"""Told how many steps are done, and of how many."""


def ordered_map(
    work: Callable[[Item], Outcome], items: Iterable[Item], workers: int | None
) -> Iterator[Outcome]:
    """Like `map`, on threads, with only a few items in hand at a time. None means every core.

    Decoding, the networks and the matrix products all release the interpreter's lock.
    """
    if workers is not None and workers < 1:
        raise InputError(f"workers must be 1 or more, not {workers}")
    count = workers or _usable_cores()
    if count == 1:
        yield from map(work, items)
        return
    pending: deque[Future[Outcome]] = deque()
    pool = ThreadPoolExecutor(count)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def reporting(
    items: Iterable[Item], total: int, progress: Progress | None, *, start: int = 0
) -> Iterator[Item]:
    for done, item in enumerate(items, start + 1):
        yield item
        if progress:
            progress(done, total)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
