"""Changes to who is enrolled that need no pipeline."""

from datetime import date

from facenis.core.errors import ConflictError
from facenis.core.names import name_key
from facenis.gallery import tables
from facenis.gallery.store import Store


def rename(store: Store, name: str, new_name: str) -> None:
    with store.writing() as writer:
        person, holder = writer.person(name), writer.find(new_name)
        if holder and holder.id != person.id:
            raise ConflictError(
                f"{holder.name} is already enrolled; if they are one person, use `gallery merge`",
                other=holder.name,
            )
        writer.change_person(person.id, name=new_name)
        if holder is None:
            writer.forget_file_names(person.id, person.name)
    store.database.scrub(tables.people)


def expire(store: Store, name: str, day: date | None) -> None:
    with store.writing() as writer:
        writer.change_person(writer.person(name).id, expires_on=day)


def remove(store: Store, name: str) -> None:
    with store.writing() as writer:
        writer.remove_person(writer.person(name).id)
    store.database.scrub(tables.people, tables.visits)


def purge(store: Store) -> list[str]:
    with store.writing() as writer:
        expired = writer.people_numbered(writer.expired(date.today()))
        for person in expired:
            writer.remove_person(person.id)
        writer.log.prune()
    store.database.scrub(tables.people, tables.visits)
    return sorted((person.name for person in expired), key=name_key)
