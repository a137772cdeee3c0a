"""Opens or creates a gallery, and hands out transactions on it."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import TypeAlias

import sqlalchemy as sa

from facenis.errors import GalleryError
from facenis.gallery import schema, tables
from facenis.gallery.database import Database, path_of
from facenis.gallery.records import Settings
from facenis.gallery.transactions import Reader, Writer

Founding: TypeAlias = Callable[[], tuple[Settings, Mapping[str, bytes]]]
"""Gives the settings and model files of a new gallery."""

_log = logging.getLogger(__name__)


class Store:
    def __init__(
        self, location: str | os.PathLike[str] | None, *, founding: Founding | None = None
    ) -> None:
        """With `founding`, a gallery is created where there is none."""
        # Asked before the file is made, so that a bad pipeline leaves nothing behind.
        if founding and not path_of(location).exists():
            founding()
        self.database = Database(location, create=founding is not None)
        self.created = False
        try:
            self._bring_up_to_date(founding)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        with self.database.reading() as connection:
            yield Reader(connection)

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        if self.database.in_memory:
            raise GalleryError(f"cannot change the gallery {self.database}: it is read-only")
        with self.database.writing() as connection:
            yield Writer(connection)

    @contextmanager
    def upgrading(self) -> Iterator[sa.Connection]:
        """A transaction for changes that the user did not ask for; in memory if need be."""
        if self.database.is_read_only and not self.database.in_memory:
            _log.warning("%s is read-only, so it is upgraded in memory only.", self.database)
            self.database.move_into_memory()
        with self.database.writing() as connection:
            yield connection

    def close(self) -> None:
        self.database.close()

    def _bring_up_to_date(self, founding: Founding | None) -> None:
        name = str(self.database)
        with self.database.reading() as connection:
            revision = schema.revision_of(connection, name)
        if revision == tables.REVISION:
            return
        if revision is None and founding is None:
            raise GalleryError(f"there is no gallery in {name}; enrolling someone creates one")
        with self.upgrading() if revision else self.database.writing() as connection:
            # Asked again, since another process may have got the lock first.
            is_empty = schema.revision_of(connection, name) is None
            schema.upgrade(connection)
            if is_empty and founding:
                settings, files = founding()
                connection.execute(sa.insert(tables.settings), asdict(settings) | {"id": 1})
                Writer(connection).replace_model_files(files)
                self.database.path.chmod(0o600)
                self.created = True
