"""A bounded queue that delivers in the background, so that a dead receiver stalls no camera."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from facenis.core.errors import FacenisError, VisitRefusedError

Item = TypeVar("Item")

CAPACITY = 1000
SECONDS_TO_DRAIN = 10.0
"""At the end, how long a receiver may go without taking anything before it is given up."""

_FIRST_RETRY, _SLOWEST_RETRY = 0.25, 10.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OutboxState:
    name: str
    delivered: int
    waiting: int
    lost: int
    """Pushed out of a full queue, refused for good, or still waiting at the end."""
    problem: str | None
    """Why the last attempt failed, if it did."""


class Outbox(Generic[Item]):
    """Calls `deliver` with each item in order, and again for as long as it raises.

    Up to `capacity` items wait behind the one being tried. After that the oldest gives way.
    """

    def __init__(self, name: str, deliver: Callable[[Item], None], capacity: int = CAPACITY):
        self._name, self._deliver = name, deliver
        self._queue: deque[Item] = deque(maxlen=capacity)
        self._changed = threading.Condition()
        self._accepted = self._delivered = self._lost = 0
        self._problem: str | None = None
        self._has_overflowed = self._is_closed = False
        self._slowest_retry = _SLOWEST_RETRY
        threading.Thread(target=self._run, name=name, daemon=True).start()

    def put(self, item: Item) -> None:
        """Never waits."""
        with self._changed:
            if len(self._queue) == self._queue.maxlen:
                if not self._has_overflowed:
                    _log.warning("The queue of %s is full: dropping the oldest visits.", self._name)
                self._lost, self._has_overflowed = self._lost + 1, True
            self._queue.append(item)
            self._accepted += 1
            self._changed.notify_all()

    def state(self) -> OutboxState:
        with self._changed:
            return OutboxState(
                self._name, self._delivered, self._waiting, self._lost, self._problem
            )

    def close(self, patience: float = SECONDS_TO_DRAIN) -> None:
        """Wait for as long as items are getting through, and count the rest as lost."""
        with self._changed:
            self._slowest_retry = 1.0
            self._changed.notify_all()
            try:
                while self._waiting and self._wait_for_progress(patience):
                    pass
            finally:
                self._lost, self._is_closed = self._lost + self._waiting, True
                self._changed.notify_all()

    @property
    def _waiting(self) -> int:
        return self._accepted - self._delivered - self._lost

    def _wait_for_progress(self, seconds: float) -> bool:
        before = self._waiting
        return self._changed.wait_for(lambda: self._waiting < before, seconds)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._is_closed)
                if self._is_closed:
                    return
                item = self._queue.popleft()
                self._has_overflowed &= bool(self._queue)
            pause = _FIRST_RETRY
            while not self._is_closed and not self._attempt(item):
                self._pause(pause)
                pause = min(2 * pause, self._slowest_retry)

    def _pause(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._is_closed or seconds > self._slowest_retry, seconds
            )

    def _attempt(self, item: Item) -> bool:
        """Whether the item is done with."""
        try:
            self._deliver(item)
        except VisitRefusedError as error:
            _log.warning("A visit is dropped, since %s refuses it: %s", self._name, error)
            self._count(lost=1, problem=str(error))
            return True
        except Exception as error:  # noqa: BLE001 - whatever a plugin raises, it is tried again
            if self._problem is None:
                _log.warning("Cannot deliver to %s; retrying: %s", self._name, cause_of(error))
            self._count(problem=cause_of(error))
            return False
        if self._problem is not None:
            _log.warning("Delivering to %s again.", self._name)
        self._count(delivered=1)
        return True

    def _count(self, *, delivered: int = 0, lost: int = 0, problem: str | None = None) -> None:
        with self._changed:
            if not self._is_closed:
                self._delivered, self._lost = self._delivered + delivered, self._lost + lost
                self._problem = problem
                self._changed.notify_all()


def cause_of(error: Exception) -> str:
    """Only facenis's own messages are shown, since a library's may quote a URL's password."""
    return str(error) if isinstance(error, FacenisError) else type(error).__name__
