"""Opens or creates a gallery, and hands out transactions on it."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TypeAlias

import sqlalchemy as sa

from facenis.core.errors import GalleryError
from facenis.gallery import migrate, tables
from facenis.gallery.database import Database
from facenis.gallery.location import Location, resolve
from facenis.gallery.memory import MemoryDatabase
from facenis.gallery.postgresql import PostgresqlDatabase
from facenis.gallery.records import Settings
from facenis.gallery.sqlite import SqliteDatabase
from facenis.gallery.transactions import Reader, Writer, writer_on
from facenis.gallery.visit_log import VisitLog

InitialSettings: TypeAlias = Callable[[], tuple[Settings, Mapping[str, bytes]]]
"""Gives the settings and model files of a new gallery."""


def database_at(location: Location | None, *, create: bool) -> Database:
    place = resolve(location)
    if isinstance(place, sa.URL):
        return PostgresqlDatabase(place)
    return SqliteDatabase(place, create=create) if isinstance(place, Path) else MemoryDatabase()


def is_vacant(location: Location | None) -> bool:
    """Whether there is no file there, or on a server no table. Memory is new each time."""
    place = resolve(location)
    if not isinstance(place, sa.URL):
        return not (isinstance(place, Path) and os.path.exists(place))
    with closing(PostgresqlDatabase(place)) as database, database.reading() as connection:
        return migrate.revision_of(connection, str(database)) is None


class Store:
    def __init__(
        self, location: Location | None, *, initial_settings: InitialSettings | None = None
    ) -> None:
        """With `initial_settings`, a gallery is created where there is none."""
        # Asked before the file is made, so that a bad pipeline leaves nothing behind.
        if initial_settings and is_vacant(location):
            initial_settings()
        self.database = database_at(location, create=initial_settings is not None)
        self.path = self.database.path if isinstance(self.database, SqliteDatabase) else None
        self.created = False
        try:
            self._bring_up_to_date(initial_settings)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        with self.database.reading() as connection:
            yield Reader(connection)

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        with self._changing() as connection, writer_on(connection) as writer:
            yield writer

    @contextmanager
    def logging(self) -> Iterator[VisitLog]:
        """A transaction on the visit log alone. It leaves the stamp, so no search reloads."""
        with self._changing() as connection:
            yield VisitLog(connection)

    @contextmanager
    def upgrading(self) -> Iterator[Writer]:
        """A transaction for changes that the user did not ask for; in memory if need be."""
        with self.database.upgrading() as connection, writer_on(connection) as writer:
            yield writer

    def close(self) -> None:
        self.database.close()

    def _changing(self) -> AbstractContextManager[sa.Connection]:
        if self.database.is_private_copy:
            raise GalleryError(f"cannot change the gallery {self.database}: it is read-only")
        return self.database.writing()

    def _bring_up_to_date(self, initial_settings: InitialSettings | None) -> None:
        name = str(self.database)
        with self.database.reading() as connection:
            revision = migrate.revision_of(connection, name)
        if revision == tables.REVISION:
            return
        if revision is None and initial_settings is None:
            raise GalleryError(f"there is no gallery in {name}; enrolling someone creates one")
        with self.database.upgrading() if revision else self.database.writing() as connection:
            # Asked again, since another process may have got the lock first.
            if migrate.revision_of(connection, name):
                migrate.upgrade(connection)
            elif initial_settings:
                migrate.create(connection)
                settings, files = initial_settings()
                connection.execute(sa.insert(tables.settings), asdict(settings) | {"id": 1})
                Writer(connection).replace_model_files(files)
                if self.path:
                    self.path.chmod(0o600)
                self.created = True
