"""Reads photos in forked copies of this process, where no interpreter lock is shared.

Only the command line uses it, since a library cannot know whether its program is safe to fork.
"""

import ctypes
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from queue import SimpleQueue

from facenis.io import memory
from facenis.io.photos import PhotoSource
from facenis.parallel.threads import Outcome
from facenis.pipeline.pipeline import Pipeline, default_preset
from facenis.pipeline.recipe import PRESETS

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's numbers for those settings

_preset = cache(Pipeline)


def can_fork() -> bool:
    """A copy has only one thread, and would wait for ever on a lock that another one held."""
    threads = "/proc/self/task"
    return sys.platform == "linux" and os.path.isdir(threads) and len(os.listdir(threads)) == 1


class Processes:
    """To pass as `workers`. They load the `likely` preset while this process opens the gallery."""

    def __init__(self, count: int, likely: str | None) -> None:
        self.photos_in_hand = 2 * count  # one that is read, and one that waits
        self._pipes: list[Connection] = []
        self._idle = SimpleQueue[Connection]()
        self._copies = []
        context = multiprocessing.get_context("fork")
        for _ in range(count):
            ours, theirs = context.Pipe()
            self._pipes.append(ours)
            self._copies.append(context.Process(target=self._serve, args=(theirs, likely)))
            self._copies[-1].start()
            theirs.close()
            self._idle.put(ours)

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
                    for outcome in pipe.recv():
                        return outcome
            finally:
                self._idle.put(pipe)
        return read(pipeline, photo)

    def close(self) -> None:
        for copy in self._copies:
            copy.kill()  # it holds nothing, and a tidy exit would only take time

    def _serve(self, pipe: Connection, likely: str | None) -> None:
        """Answers each job with a list of its outcome, or with an empty one."""
        for parents_end in self._pipes:
            parents_end.close()  # so that `recv` fails once the parent is gone
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent says when to stop
        memory.reserved = memory.MemoryBudget(0).reserved  # very large photos share the parent's
        _keep_freed_memory()
        with suppress(Exception):
            if (name := likely or default_preset()) in PRESETS:
                _preset(name).warm_up()
        with suppress(EOFError, OSError):
            while True:
                read, name, fingerprint, photo = pipe.recv()
                outcome = []
                with suppress(Exception):
                    if _preset(name).fingerprint == fingerprint:
                        outcome.append(read(_preset(name), photo))
                pipe.send(outcome)


def _keep_freed_memory() -> None:
    """Or the system takes back each large photo's memory, and zeroes it again for the next."""
    with suppress(AttributeError):  # another C library
        configure = ctypes.CDLL(None).mallopt
        configure(_TRIM_THRESHOLD, memory.SMALL_BYTES)
        configure(_MMAP_THRESHOLD, 32 * 2**20)
