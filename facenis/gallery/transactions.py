"""What can be read and written within one transaction."""

import difflib
import re
import secrets
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields
from datetime import date
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from facenis.core.errors import GalleryError, UnknownPersonError
from facenis.core.names import clean_name, folded, name_key
from facenis.gallery.index_blocks import block_of, pack_block, unpack_block
from facenis.gallery.records import Person, Sample, Settings
from facenis.gallery.tables import (
    PREFIX_LENGTH,
    eigenspaces,
    model_files,
    people,
    prefix_of,
    samples,
    settings,
    sketches,
)
from facenis.gallery.visit_log import VisitLog


def _selecting(record: type, table: sa.Table) -> sa.Select[Any]:
    return sa.select(*(table.c[field.name] for field in fields(record)))


_SETTINGS = _selecting(Settings, settings)
_SAMPLES = _selecting(Sample, samples).order_by(samples.c.id)
_TEMPLATE = sa.select(eigenspaces.c.template).where(
    eigenspaces.c.person_id == sa.bindparam("person")
)
_PEOPLE = sa.select(
    *people.c["id", "name", "external_id", "expires_on", "stamp"],
    sa.select(sa.func.count())
    .where(samples.c.person_id == people.c.id)
    .scalar_subquery()
    .label("samples"),
)
_TEMPLATES = sa.select(*eigenspaces.c["person_id", "template"]).where(
    eigenspaces.c.person_id.in_(sa.bindparam("people", expanding=True))
)
_SOME_PEOPLE = _PEOPLE.where(people.c.id.in_(sa.bindparam("people", expanding=True)))
_BY_KEY = _PEOPLE.where(people.c.key == sa.bindparam("value"))
_BY_EXTERNAL_ID = _PEOPLE.where(people.c.external_id == sa.bindparam("value"))
_DIGESTS: sa.BindParameter[Any] = sa.bindparam("digests", expanding=True)
_PREFIXES: sa.BindParameter[Any] = sa.bindparam("prefixes", expanding=True)
_HOLDERS = sa.union_all(
    *(
        sa.select(people.c.name)
        .join(samples)
        .where(prefix_of(digest).in_(_PREFIXES), digest.in_(_DIGESTS))
        for digest in samples.c["crop_digest", "source_digest"]
    )
)
_BLOCK = sa.select(sketches.c.content).where(sketches.c.block == sa.bindparam("block"))
_VALUES_IN_A_QUERY = 500
_NAMED_BY_A_CAMERA = re.compile(r"(img|_?dsc[fn]?|pxl|p)?[\d\W_]+\.\w{3,4}")


class Reader:
    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.log = VisitLog(connection)

    def settings(self) -> Settings:
        row = self.connection.execute(_SETTINGS).first()
        if row is None:
            raise GalleryError("the gallery is damaged: its settings are missing")
        return Settings(**row._asdict())

    def model_files(self) -> dict[str, bytes]:
        return {row.digest: row.content for row in self.connection.execute(sa.select(model_files))}

    def people(self) -> list[Person]:
        """Sorted here, since a server sorts text by its own locale."""
        rows = self.connection.execute(_PEOPLE.add_columns(people.c.key))
        return [Person(*row[:-1]) for row in sorted(rows, key=itemgetter(-1))]

    def people_numbered(self, person_ids: Collection[int]) -> list[Person]:
        return [Person(*row) for row in self._in_parts(_SOME_PEOPLE, person_ids)]

    def count_people(self) -> int:
        return self.connection.execute(sa.select(sa.func.count()).select_from(people)).scalar_one()

    def count_samples(self) -> int:
        return self.connection.execute(sa.select(sa.func.count()).select_from(samples)).scalar_one()

    def expired(self, today: date) -> list[int]:
        query = sa.select(people.c.id).where(people.c.expires_on <= today)
        return list(self.connection.scalars(query))

    def find(self, name: str) -> Person | None:
        return self._first_person(_BY_KEY, name_key(name))

    def find_by_external_id(self, external_id: str) -> Person | None:
        return self._first_person(_BY_EXTERNAL_ID, external_id)

    def person(self, name: str) -> Person:
        """Raises `UnknownPersonError`, with suggestions."""
        if found := self.find(name):
            return found
        rows = self.connection.execute(sa.select(people.c.key, people.c.name))
        key, names = name_key(name), dict(sorted((row.key, row.name) for row in rows))
        near = [*difflib.get_close_matches(key, names), *(k for k in names if key in k)]
        suggestions = " or ".join(names[k] for k in list(dict.fromkeys(near))[:3])
        hint = f"; did you mean {suggestions}?" if near else ""
        raise UnknownPersonError(f"nobody called '{clean_name(name)}' is enrolled{hint}")

    def samples(self, person_id: int) -> list[Sample]:
        rows = self.connection.execute(_SAMPLES.where(samples.c.person_id == person_id))
        return [Sample(**row._asdict()) for row in rows]

    def features(self, person_id: int) -> list[bytes]:
        query = _SAMPLES.with_only_columns(samples.c.features)
        return list(self.connection.scalars(query.where(samples.c.person_id == person_id)))

    def digests(self, person_id: int) -> set[str]:
        """Of the person's crops, and of the files that they came from."""
        query = sa.select(*samples.c["crop_digest", "source_digest"])
        rows = self.connection.execute(query.where(samples.c.person_id == person_id))
        return {digest for row in rows for digest in row if digest}

    def sample_numbers(self, person_id: int) -> dict[str, int]:
        """By the digests of their crops."""
        query = sa.select(*samples.c["crop_digest", "id"]).where(samples.c.person_id == person_id)
        return {row.crop_digest: row.id for row in self.connection.execute(query)}

    def holders(self, digests: Collection[str]) -> list[str]:
        """The names of those who have a sample with any of these digests."""
        wanted = {"digests": list(digests), "prefixes": [d[:PREFIX_LENGTH] for d in digests]}
        return list(self.connection.scalars(_HOLDERS, wanted))

    def template(self, person_id: int) -> bytes | None:
        return self.connection.scalar(_TEMPLATE, {"person": person_id})

    def templates(self, person_ids: Collection[int]) -> Iterator[tuple[int, bytes]]:
        return self._in_parts(_TEMPLATES, person_ids)

    def block_stamps(self) -> dict[int, int]:
        query = sa.select(*sketches.c["block", "stamp"]).order_by(sketches.c.block)
        return {row[0]: row[1] for row in self.connection.execute(query)}

    def block(self, number: int) -> bytes | None:
        return self.connection.scalar(_BLOCK, {"block": number})

    def _in_parts(self, query: sa.Select[Any], person_ids: Collection[int]) -> Iterator[Any]:
        numbers = list(person_ids)
        for start in range(0, len(numbers), _VALUES_IN_A_QUERY):
            part = numbers[start : start + _VALUES_IN_A_QUERY]
            yield from self.connection.execute(query, {"people": part})

    def _first_person(self, query: sa.Select[Any], value: str) -> Person | None:
        row = self.connection.execute(query, {"value": value}).first()
        return Person(**row._asdict()) if row else None


class Writer(Reader):
    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self._stamp = secrets.randbits(63)
        self.change_settings(stamp=self._stamp)
        self._blocks: dict[int, dict[int, Sequence[bytes]]] = {}

    def change_settings(self, **values: object) -> None:
        self.connection.execute(sa.update(settings).values(values))

    def replace_model_files(self, files: Mapping[str, bytes]) -> None:
        self.connection.execute(sa.delete(model_files))
        for digest, content in files.items():
            self.connection.execute(sa.insert(model_files), {"digest": digest, "content": content})

    def add_person(self, name: str, **values: object) -> int:
        row = {"name": clean_name(name), "key": name_key(name), "stamp": self._stamp}
        query = sa.insert(people).returning(people.c.id)
        return int(self.connection.execute(query, row | values).scalar_one())

    def change_person(self, person_id: int, **values: Any) -> None:
        if "name" in values:
            values |= {"name": clean_name(values["name"]), "key": name_key(values["name"])}
        self.connection.execute(sa.update(people).where(people.c.id == person_id).values(values))

    def remove_person(self, person_id: int) -> None:
        self.connection.execute(sa.delete(people).where(people.c.id == person_id))
        self._block_with(person_id).pop(person_id, None)

    def add_samples(self, person_id: int, new: Iterable[Sample]) -> list[bool]:
        """Says of each whether it was stored, or was there already."""
        known, stored = self.digests(person_id), []
        for sample in new:
            stored.append(sample.crop_digest not in known)
            if stored[-1]:
                known.add(sample.crop_digest)
                row = asdict(sample) | {"person_id": person_id}
                del row["id"]
                self.connection.execute(sa.insert(samples), row)
        return stored

    def change_sample(self, sample_id: int | None, **values: object) -> None:
        self.connection.execute(sa.update(samples).where(samples.c.id == sample_id).values(values))

    def forget_file_names(self, person_id: int, old_name: str) -> None:
        """A file may spell a name in any way, as alima.jpg does. Only a camera's numbers stay."""
        words = re.findall(r"[^\W_]+", name_key(old_name))
        for sample in self.samples(person_id):
            file = folded(sample.source_name or "")
            if not _NAMED_BY_A_CAMERA.fullmatch(file) or any(word in file for word in words):
                self.change_sample(sample.id, source_name=None)

    def remove_sample(self, sample_id: int) -> None:
        self.connection.execute(sa.delete(samples).where(samples.c.id == sample_id))

    def set_template(self, person_id: int, template: bytes) -> None:
        self.connection.execute(sa.delete(eigenspaces).where(eigenspaces.c.person_id == person_id))
        row = {"person_id": person_id, "template": template}
        self.connection.execute(sa.insert(eigenspaces), row)
        self.change_person(person_id, stamp=self._stamp)

    def set_sketch(self, person_id: int, sketch: Sequence[bytes]) -> None:
        self._block_with(person_id)[person_id] = sketch

    def remove_sketches(self) -> None:
        self._blocks.clear()
        self.connection.execute(sa.delete(sketches))

    def _block_with(self, person_id: int) -> dict[int, Sequence[bytes]]:
        if (number := block_of(person_id)) not in self._blocks:
            content = self.block(number)
            try:
                self._blocks[number] = {} if content is None else unpack_block(content)
            except GalleryError:
                # Damage must not stand in the way of an erasure. The next search redraws them.
                self.remove_sketches()
                self.change_settings(sketcher=None)
                self._blocks[number] = {}
        return self._blocks[number]

    def _write_blocks(self) -> None:
        for number, block in self._blocks.items():
            self.connection.execute(sa.delete(sketches).where(sketches.c.block == number))
            if block:
                row = {"block": number, "stamp": self._stamp, "content": pack_block(block)}
                self.connection.execute(sa.insert(sketches), row)


@contextmanager
def writer_on(connection: sa.Connection) -> Iterator[Writer]:
    """Each block of sketches is written once, at the end, however many of its people changed."""
    writer = Writer(connection)
    yield writer
    writer._write_blocks()
