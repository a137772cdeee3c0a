"""Hands visits to the sinks and the log, each through an outbox of its own."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial

from facenis.core.errors import InputError, SinkError
from facenis.core.results import Visit
from facenis.events.outbox import Outbox, OutboxState, cause_of
from facenis.gallery.store import Store
from facenis.gallery.visit_log import LoggedVisit
from facenis.stages.protocols import ConnectedSink, Sink

# The log may have to wait for another process's transaction.
_SECONDS_FOR_THE_LOG = 60.0

_log = logging.getLogger(__name__)


class Dispatcher:
    """Several cameras may share one. With a `store`, named visits go into that gallery's log."""

    def __init__(self, sinks: Sequence[Sink], store: Store | None) -> None:
        for sink in sinks:
            if not isinstance(sink, Sink):
                raise InputError(f"a sink has a method `send`, which {type(sink).__name__} lacks")
        self._store, self._to_log = store, None
        if store:
            with store.logging() as log:  # a gallery that cannot be written is found out now
                log.prune()
            self._to_log = Outbox("the visit log", partial(_write, store))
        self._connected = [sink for sink in sinks if isinstance(sink, ConnectedSink)]
        self._to_sinks = [
            Outbox(f"sink {number} ({type(sink).__name__})", sink.send)
            for number, sink in enumerate(sinks, 1)
        ]

    def check_clock(self, start: datetime | None) -> None:
        """Refuse a recording that began at `start` if the log could not take its visits."""
        if self._store is None:
            return
        if start is None:
            raise InputError(
                "a recording has no clock to log its visits by: give its start, "
                "as in --start 2027-01-02T08:15"
            )
        with self._store.reading() as reader:
            days, horizon = reader.log.days(), reader.log.horizon()
        if start < horizon:
            raise InputError(
                f"the log keeps {days} days, and this recording is older; "
                "`facenis visits --keep-days N` keeps more"
            )

    def announce(self, visit: Visit) -> None:
        for outbox in self._to_sinks:
            outbox.put(visit)

    def record(self, person_number: int, visit: Visit) -> None:
        """Log a named visit, or its end. The person's number outlasts a change of their name."""
        if self._to_log:
            self._to_log.put((person_number, visit))

    def set_camera(self, camera: str, is_online: bool) -> None:
        for sink in self._connected:
            try:
                sink.set_camera(camera, is_online)
            except Exception as error:  # noqa: BLE001 - a plugin must not stop the camera
                _log.warning("Cannot tell a sink about %s: %s", camera, cause_of(error))

    def states(self) -> list[OutboxState]:
        return [outbox.state() for outbox in (*self._to_sinks, self._to_log) if outbox]

    def close(self) -> None:
        """Deliver what is waiting. Raises `SinkError` if any visit has been lost."""
        if self._to_log:
            self._to_log.close(_SECONDS_FOR_THE_LOG)
        with ThreadPoolExecutor() as pool:
            list(pool.map(Outbox.close, self._to_sinks))
        for sink in self._connected:
            sink.close()
        losses = [
            f"{state.name} missed {state.lost} of {state.lost + state.delivered}"
            + (f": {state.problem}" if state.problem else "")
            for state in self.states()
            if state.lost
        ]
        if losses:
            raise SinkError("; ".join(losses))


def _write(store: Store, entry: tuple[int, Visit]) -> None:
    person_number, visit = entry
    logged = LoggedVisit(
        id=visit.id,
        person=str(visit.person),
        person_id=visit.person_id,
        camera=visit.camera,
        began_at=datetime.fromisoformat(str(visit.began_at)),
        ended_at=datetime.fromisoformat(str(visit.ended_at or visit.clock)),
        score=visit.score or 0.0,
    )
    with store.logging() as log:
        log.add(person_number, logged)
        log.prune()
