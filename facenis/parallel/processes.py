"""Reads photos in forked copies of this process, where no interpreter lock is shared.

Only the command line uses it, since a library cannot know whether its program is safe to fork.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import suppress

from facenis.io import memory
from facenis.io.photos import PhotoSource
from facenis.parallel.threads import Outcome
from facenis.pipeline.pipeline import Pipeline
from facenis.pipeline.recipe import PRESETS

_inherited: list[Pipeline] = []


def can_fork(pipeline: Pipeline) -> bool:
    """A copy has no thread but one, and would wait for ever on a lock that another held."""
    is_known = sys.platform == "linux" and pipeline.name in PRESETS  # a plugin may start threads
    return is_known and os.path.isdir("/proc/self") and len(os.listdir("/proc/self/task")) == 1


class Processes:
    """To pass as `workers`, for jobs with this pipeline."""

    def __init__(self, pipeline: Pipeline, count: int) -> None:
        pipeline.warm_up()  # so that they all share one copy of the networks
        self._pipeline = pipeline
        self.photos_in_hand = 2 * count  # one that is read, and one that waits
        context = multiprocessing.get_context("fork")
        self._pool = ProcessPoolExecutor(count, context, _settle, (pipeline,))
        self._pool.submit(int)  # forks them now, before any thread is started

    def run(
        self,
        read: Callable[[Pipeline, PhotoSource], Outcome],
        pipeline: Pipeline,
        photo: PhotoSource,
    ) -> Outcome:
        """This process reads a very large photo, and all of them once a copy has been killed."""
        if pipeline is self._pipeline:  # unless the gallery has been rebuilt meanwhile
            with suppress(memory.NoRoomError, BrokenProcessPool):
                return self._pool.submit(_read_with_inherited, read, photo).result()
        return read(pipeline, photo)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _settle(pipeline: Pipeline) -> None:
    _inherited.append(pipeline)
    memory.reserved = memory.MemoryBudget(0).reserved  # the parent has the only budget
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent says when to stop
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _read_with_inherited(
    read: Callable[[Pipeline, PhotoSource], Outcome], photo: PhotoSource
) -> Outcome:
    return read(_inherited[0], photo)
