"""The rows of the visit log: when each enrolled person was seen."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from typing import Any

import sqlalchemy as sa

from facenis.core.errors import InputError
from facenis.gallery.tables import people, settings, visits

DEFAULT_DAYS = 90
MOST_DAYS = 36500


@dataclass(frozen=True, kw_only=True)
class LoggedVisit:
    """A visit in the log. Its times are in the time zone that the camera's clock had."""

    id: str
    person: str
    person_id: str | None
    """The id from the roster."""
    camera: str
    began_at: datetime
    ended_at: datetime
    """While the visit lasts, this is when the person was named."""
    score: float


@dataclass(frozen=True, kw_only=True)
class Attendance:
    """One person's first and last sighting, over the visits that began on one day."""

    day: date
    person: str
    person_id: str | None
    first_seen: datetime
    last_seen: datetime
    visits: int


def check_days(days: int) -> int:
    if type(days) is not int or not 1 <= days <= MOST_DAYS:
        raise InputError(f"the log keeps from 1 to {MOST_DAYS} days, not {days}")
    return days


class VisitLog:
    """The log within one transaction. A visit past its time is never read, erased or not."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def own_days(self) -> int | None:
        """How long a visit is kept, if that has been chosen."""
        return self._connection.scalar(sa.select(settings.c.log_days))

    def days(self) -> int:
        return self.own_days() or DEFAULT_DAYS

    def horizon(self) -> datetime:
        """Visits that ended before this moment are past their time."""
        return datetime.now(UTC) - timedelta(days=self.days())

    def read(
        self,
        person_id: int | None = None,
        *,
        camera: str | None = None,
        since: date | None = None,
        until: date | None = None,
    ) -> list[LoggedVisit]:
        """Oldest first. Both days are included."""
        query = sa.select(visits, people.c.name, people.c.external_id).join(people)
        query = query.where(visits.c.ended >= _stored(self.horizon()))
        if person_id is not None:
            query = query.where(visits.c.person_id == person_id)
        if camera is not None:
            query = query.where(visits.c.camera == camera)
        query = query.where(visits.c.day.between(since or date.min, until or date.max))
        rows = self._connection.execute(query.order_by(visits.c.began, visits.c.id))
        return [_from_row(row) for row in rows]

    def add(self, person_id: int, visit: LoggedVisit) -> None:
        """Store a visit, or lengthen the one that it repeats.

        It repeats one with its id, or one of the same person at the same camera and time. So a
        recording that is watched again adds nothing, even under other settings.
        """
        began, ended = _stored(visit.began_at), _stored(visit.ended_at)
        overlaps = sa.and_(
            visits.c.person_id == person_id,
            visits.c.camera == visit.camera,
            visits.c.ended >= began,
            visits.c.began <= ended,
        )
        run = self._connection.execute
        repeated = sa.select(visits).where((visits.c.id == visit.id) | overlaps)
        same = run(repeated.order_by(visits.c.began)).all()
        if same:
            run(sa.delete(visits).where(visits.c.id.in_([row.id for row in same])))
            row = same[0]._asdict()
            began, ended = min(began, row["began"]), max(ended, *(row.ended for row in same))
        elif run(sa.select(people.c.id).where(people.c.id == person_id)).first():
            row = {"id": visit.id, "person_id": person_id, "camera": visit.camera}
            offset = visit.began_at.utcoffset() or timedelta()
            row |= {"score": visit.score, "utc_offset": int(offset.total_seconds())}
        else:
            return  # the person has been erased since they were seen
        day = (began + timedelta(seconds=row["utc_offset"])).date()
        run(sa.insert(visits), row | {"began": began, "ended": ended, "day": day})

    def move(self, person_id: int, to: int) -> None:
        """Give one person's visits to another."""
        query = sa.update(visits).where(visits.c.person_id == person_id)
        self._connection.execute(query.values(person_id=to))

    def set_days(self, days: int) -> None:
        self.prune()  # or a longer time would bring back visits that were already past theirs
        self._connection.execute(sa.update(settings).values(log_days=check_days(days)))
        self.prune()

    def prune(self) -> None:
        """Erase the visits that are past their time."""
        self._connection.execute(sa.delete(visits).where(visits.c.ended < _stored(self.horizon())))


def attendance(logged: Iterable[LoggedVisit]) -> list[Attendance]:
    """Sum up visits, given oldest first, by day and person."""
    days: dict[tuple[date, str], list[LoggedVisit]] = {}
    for visit in logged:
        days.setdefault((visit.began_at.date(), visit.person), []).append(visit)
    return [
        Attendance(
            day=day,
            person=person,
            person_id=seen[0].person_id,
            first_seen=seen[0].began_at,
            last_seen=max(visit.ended_at for visit in seen),
            visits=len(seen),
        )
        for (day, person), seen in days.items()
    ]


def _stored(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None)


def _from_row(row: sa.Row[Any]) -> LoggedVisit:
    zone = timezone(timedelta(seconds=row.utc_offset))
    return LoggedVisit(
        id=row.id,
        person=row.name,
        person_id=row.external_id,
        camera=row.camera,
        began_at=row.began.replace(tzinfo=UTC).astimezone(zone),
        ended_at=row.ended.replace(tzinfo=UTC).astimezone(zone),
        score=row.score,
    )
