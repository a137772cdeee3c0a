"""Reading the visit log, and choosing how long it keeps a visit."""

from datetime import date

from facenis.core.errors import InputError
from facenis.core.names import clean_name
from facenis.gallery import tables
from facenis.gallery.store import Store
from facenis.gallery.visit_log import LoggedVisit


def visits(
    store: Store, name: str | None, camera: str | None, since: date | None, until: date | None
) -> list[LoggedVisit]:
    if since and until and since > until:
        raise InputError(f"the first day, {since}, is after the last, {until}")
    with store.reading() as reader:
        person_id = None if name is None else reader.person(name).id
        camera = None if camera is None else clean_name(camera)
        return reader.log.read(person_id, camera=camera, since=since, until=until)


def log_days(store: Store) -> int:
    with store.reading() as reader:
        return reader.log.days()


def set_log_days(store: Store, days: int) -> None:
    with store.logging() as log:
        is_shorter = days < log.days()
        log.set_days(days)
    if is_shorter:
        store.database.scrub(tables.visits)
