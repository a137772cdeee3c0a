"""Turns the tracker's visits into events: identified, timed, logged, and announced once."""

import uuid
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from facenis.core.boxes import Box
from facenis.core.results import Visit
from facenis.engine.snapshot import Snapshot
from facenis.events.cooldown import Cooldown
from facenis.events.dispatch import Dispatcher
from facenis.video.tracking import Step


@dataclass(frozen=True)
class Events:
    """The visits that have just been announced, and the announced ones that have just ended."""

    announced: list[Visit] = field(default_factory=list)
    ended: list[Visit] = field(default_factory=list)


@dataclass(frozen=True)
class _Reported:
    visit: Visit
    person_number: int | None
    is_announced: bool


class Reporter:
    """For one camera. `origin` tells its video from others, so that their visits' ids differ."""

    def __init__(self, camera: str, origin: str, cooldown: float, dispatcher: Dispatcher) -> None:
        self._camera, self._origin, self._dispatcher = camera, origin, dispatcher
        self._cooldown = Cooldown(cooldown)
        self._open: dict[tuple[float, Box, str | None], _Reported] = {}

    def report(self, gallery: Snapshot, step: Step) -> Events:
        ended = self.end(step.ended)  # first, so that the cooldown knows of them
        ends, announced = {_key(visit): visit.ended for visit in step.ended}, []
        for visit in step.decided:
            reported = self._open[_key(visit)] = self._identified(gallery, visit)
            visit = _ending(reported.visit, ends.get(_key(visit)))
            if reported.person_number is not None:
                self._dispatcher.record(reported.person_number, visit)
            if reported.is_announced:
                self._dispatcher.announce(visit)
                announced.append(visit)
        return Events(announced, ended + self.end(step.ended))

    def end(self, visits: list[Visit]) -> list[Visit]:
        """Take the ends of visits that were reported. Returns those that were announced."""
        ended = []
        for visit in visits:
            if reported := self._open.pop(_key(visit), None):
                visit = _ending(reported.visit, visit.ended)
                self._cooldown.note(visit)
                if reported.person_number is not None:
                    self._dispatcher.record(reported.person_number, visit)
                ended += [visit] if reported.is_announced else []
        return ended

    def _identified(self, gallery: Snapshot, visit: Visit) -> _Reported:
        person = None
        if visit.person:
            with gallery.store.reading() as reader:
                person = reader.find(visit.person)
        # Not drawn by chance, so that a receiver can tell a recording that is watched again.
        moment = visit.clock or (self._origin, visit.time)
        visit = replace(
            visit,
            id=str(uuid.uuid5(uuid.NAMESPACE_OID, ascii((self._camera, moment, visit.box)))),
            camera=self._camera,
            person_id=person.external_id if person else None,
            began_at=_clock_at(visit, visit.began),
        )
        return _Reported(visit, person.id if person else None, self._cooldown.admits(visit))


def _key(visit: Visit) -> tuple[float, Box, str | None]:
    """What a visit and its end have in common."""
    return visit.time, visit.box, visit.person


def _ending(visit: Visit, ended: float | None) -> Visit:
    return replace(visit, ended=ended, ended_at=_clock_at(visit, ended))


def _clock_at(visit: Visit, time: float | None) -> str | None:
    if visit.clock is None or time is None:
        return None
    clock = datetime.fromisoformat(visit.clock) + timedelta(seconds=time - visit.time)
    return clock.isoformat(timespec="milliseconds")
