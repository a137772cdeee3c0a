"""Reads photos in forked copies of this process, where no interpreter lock is shared.

Only the command line uses it, since a library cannot know whether its program is safe to fork.
"""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from multiprocessing.connection import Connection, wait
from queue import SimpleQueue

from facenis.core.errors import FacenisError
from facenis.io import memory
from facenis.io.photos import PhotoSource
from facenis.parallel.threads import Outcome
from facenis.pipeline.pipeline import Pipeline, default_preset
from facenis.pipeline.recipe import PRESETS

_PIPES_EACH = 2  # so that the next photo is waiting when one is done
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
        self.photos_in_hand = _PIPES_EACH * count
        self._turns_here = threading.Semaphore(count)
        self._pipes: list[Connection] = []
        context = multiprocessing.get_context("fork")
        with ExitStack() as ending:
            for _ in range(count):
                ours, theirs = zip(*(context.Pipe() for _ in range(_PIPES_EACH)), strict=True)
                self._pipes += map(ending.enter_context, ours)
                copy = context.Process(target=self._serve, args=(theirs, likely), daemon=True)
                copy.start()
                ending.callback(copy.kill)  # it holds nothing, and a tidy exit would only take time
                for pipe in theirs:
                    pipe.close()
            self.close = ending.pop_all().close
        self._idle = SimpleQueue[Connection]()
        for turn in range(_PIPES_EACH):
            for pipe in self._pipes[turn::_PIPES_EACH]:
                self._idle.put(pipe)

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

    def _serve(self, pipes: Sequence[Connection], likely: str) -> None:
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
                ready = wait(pipes)
                for pipe in (pipe for pipe in pipes if pipe in ready):
                    pipe.send(_answer(*pipe.recv()))


def _answer(
    read: Callable[[Pipeline, PhotoSource], object], name: str, fingerprint: str, photo: PhotoSource
) -> tuple[bool, object]:
    """Whether the job could be done, and its outcome."""
    with suppress(FacenisError, MemoryError):
        if _preset(name).fingerprint == fingerprint:
            return True, read(_preset(name), photo)
    return False, None


def _keep_freed_memory() -> None:
    """Or the system takes back each large photo's memory, and zeroes it again for the next."""
    with suppress(AttributeError):  # another C library
        configure = ctypes.CDLL(None).mallopt
        configure(_TRIM_THRESHOLD, memory.SMALL_BYTES)
        configure(_MMAP_THRESHOLD, 32 * 2**20)
