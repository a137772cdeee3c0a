"""Reads photos on a Dask cluster. The gallery, and every search of it, stay on this machine."""

import pickle
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import lru_cache
from typing import Any, Self

import cv2

from facenis import __version__
from facenis.core.errors import ClusterError, FacenisError, PhotoError, missing_extra
from facenis.io.photos import PhotoSource, portable
from facenis.parallel.threads import Outcome
from facenis.pipeline.pipeline import Pipeline

_SECONDS_TO_CONNECT = 20
_MOST_PHOTOS_IN_HAND = 256


class Cluster:
    """A connection to a Dask scheduler, to pass as `workers`. Each worker needs facenis too."""

    def __init__(self, scheduler: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise ClusterError(missing_extra("a cluster", "dask")) from None
        try:
            self._client: Any = Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise ClusterError(f"cannot reach the scheduler {scheduler}: {error}") from None
        self._sent: dict[str, Any] = {}
        self._lock = threading.Lock()
        try:
            self._client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
        except TimeoutError:
            self.close()
            raise ClusterError(f"the scheduler {scheduler} has no workers") from None

    @property
    def photos_in_hand(self) -> int:
        """Enough that no worker waits for the network."""
        threads = int(self._client.scheduler_info()["total_threads"])
        return min(3 * max(threads, 1), _MOST_PHOTOS_IN_HAND)

    def run(
        self,
        read: Callable[[Pipeline, PhotoSource], Outcome],
        pipeline: Pipeline,
        photo: PhotoSource,
    ) -> Outcome:
        """Waits for the answer. Dask gives a lost worker's photos to another."""
        from distributed import KilledWorker

        job = _Job(read, pipeline.fingerprint, portable(photo))
        try:
            return self._client.submit(job, self._parcel(pipeline), pure=False).result()
        except KilledWorker:
            raise PhotoError("every worker that took this photo died") from None
        except (CancelledError, OSError, RuntimeError, ImportError) as error:
            raise ClusterError(f"the cluster failed: {error}") from None

    def close(self) -> None:
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _parcel(self, pipeline: Pipeline) -> Any:
        """Sent once, and as a task, which unlike scattered data outlives the worker that has it."""
        with self._lock:
            if pipeline.fingerprint not in self._sent:
                try:
                    content = pickle.dumps(pipeline)
                except (TypeError, AttributeError, pickle.PicklingError) as error:
                    raise ClusterError(f"the pipeline cannot be sent: {error}") from None
                self._sent[pipeline.fingerprint] = self._client.submit(bytes, content)
            return self._sent[pipeline.fingerprint]


class _Job:
    """An object, since Dask would look into plain arguments, and put them in its logs."""

    def __init__(
        self, read: Callable[[Pipeline, PhotoSource], object], fingerprint: str, photo: PhotoSource
    ) -> None:
        self._read, self._photo, self._wanted = read, photo, (__version__, fingerprint)

    def __call__(self, parcel: bytes) -> object:
        pipeline = _unpacked(parcel)
        if (__version__, pipeline.fingerprint) != self._wanted:
            raise ClusterError("a worker has another version of facenis, or of a stage")
        return self._read(pipeline, self._photo)


@lru_cache(maxsize=4)
def _unpacked(parcel: bytes) -> Pipeline:
    cv2.setNumThreads(1)  # Dask does as much for BLAS
    try:
        return pickle.loads(parcel)
    except FacenisError as error:
        raise ClusterError(f"on a worker, {error}") from None
