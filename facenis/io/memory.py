"""Bounds the memory that photos take, one by one and across threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

MOST_BYTES = 1_700_000_000
"""For one photo, and for all large ones together. It leaves the rest of 2 GB to the program."""

SMALL_BYTES = 150_000_000
"""An ordinary photo takes less, and never waits: the number of threads is bound enough."""


class MemoryBudget:
    """Large photos take turns in order of arrival, as many at a time as fit."""

    def __init__(self, capacity: int) -> None:
        self._free = self._capacity = capacity
        self._head_of_queue = threading.Lock()
        self._changed = threading.Condition()

    @contextmanager
    def reserved(self, size: int) -> Iterator[None]:
        """Wait until `size` bytes are free. Raises `MemoryError` if they never will be."""
        if size <= SMALL_BYTES:
            yield
            return
        if size > self._capacity:
            raise MemoryError
        with self._head_of_queue, self._changed:
            self._changed.wait_for(lambda: self._free >= size)
            self._free -= size
        try:
            # Decoders report a failed allocation as damage, so ask first. No page is touched.
            np.empty(size, np.uint8)
            yield
        finally:
            with self._changed:
                self._free += size
                self._changed.notify()


reserved = MemoryBudget(MOST_BYTES).reserved
