"""Reads photos in forked copies of this process, where no interpreter lock is shared.

Only the command line uses it, since a library cannot know whether its program is safe to fork.
"""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from multiprocessing.connection import Connection
from queue import SimpleQueue

from facenis.core.errors import FacenisError
from facenis.io import memory
from facenis.io.photos import PhotoSource
from facenis.parallel.threads import Outcome
from facenis.pipeline.pipeline import Pipeline, default_preset
from facenis.pipeline.recipe import PRESETS

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's numbers for those settings

_preset = cache(Pipeline)


def forked(count: int, likely: str | None) -> "Processes | None":
    """So many workers, unless they would be unsafe or of no use, or the system refuses them."""
    threads = "/proc/self/task"
    # A copy has only one thread, and would wait for ever on a lock that another one held.
    is_safe = sys.platform == "linux" and os.path.isdir(threads) and len(os.listdir(threads)) == 1
    if is_safe and likely in (None, *PRESETS):
        with suppress(OSError):
            return Processes(count, likely or default_preset())
    return None


class Processes:
    """To pass as `workers`. They load the `likely` preset while this process opens the gallery."""

    def __init__(self, count: int, likely: str) -> None:
        self.photos_in_hand = 2 * count  # one that is read, and one that waits
        self._turns_here = threading.Semaphore(count)
        self._idle = SimpleQueue[Connection]()
        self._pipes: list[Connection] = []
        context = multiprocessing.get_context("fork")
        with ExitStack() as ending:
            for _ in range(count):
                ours, theirs = context.Pipe()
                self._pipes.append(ending.enter_context(ours))
                copy = context.Process(target=self._serve, args=(theirs, likely), daemon=True)
                with theirs:
                    copy.start()
                ending.callback(copy.kill)  # it holds nothing, and a tidy exit would only take time
                self._idle.put(ours)
            self.close = ending.pop_all().close

    def run(
        self,
        read: Callable[[Pipeline, PhotoSource], Outcome],
        pipeline: Pipeline,
        photo: PhotoSource,
    ) -> Outcome:
        """What a copy cannot do is done here, which also raises whatever error is due."""
        if pipeline.name in PRESETS:
            pipe = self._idle.get()
            try:
                with suppress(EOFError, OSError):  # it has been killed
                    pipe.send((read, pipeline.name, pipeline.fingerprint, photo))
                    is_done, outcome = pipe.recv()
                    if is_done:
                        return outcome
            finally:
                self._idle.put(pipe)
        with self._turns_here:
            return read(pipeline, photo)

    def _serve(self, pipe: Connection, likely: str) -> None:
        for parents_end in self._pipes:
            parents_end.close()  # so that `recv` fails once the parent is gone
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent says when to stop
        # A very large photo fails here, and so is read by the parent, within its one budget.
        memory.reserved = memory.MemoryBudget(0).reserved
        _keep_freed_memory()
        with suppress(FacenisError):
            _preset(likely).warm_up()
        with suppress(EOFError, OSError):
            while True:
                read, name, fingerprint, photo = pipe.recv()
                answer = False, None
                with suppress(FacenisError, MemoryError):
                    if _preset(name).fingerprint == fingerprint:
                        answer = True, read(_preset(name), photo)
                pipe.send(answer)


def _keep_freed_memory() -> None:
    """Or the system takes back each large photo's memory, and zeroes it again for the next."""
    with suppress(AttributeError):  # another C library
        configure = ctypes.CDLL(None).mallopt
        configure(_TRIM_THRESHOLD, memory.SMALL_BYTES)
        configure(_MMAP_THRESHOLD, 32 * 2**20)
