"""What a gallery needs of the database that it lives in."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import sqlalchemy as sa

from facenis.core.errors import GalleryError

PATIENCE_SECONDS = 600  # for another process's transaction, which may be a whole rebuild
STAMP = "SELECT stamp FROM settings"


class Database(ABC):
    """Its `str` says where it is, and holds no password."""

    engine: sa.Engine
    is_private_copy = False
    """Whether it stands in for a read-only file, so that a change to it would be lost."""

    @abstractmethod
    def reading(self) -> AbstractContextManager[sa.Connection]:
        """One consistent view of the gallery."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[sa.Connection]:
        """All or nothing. Writers queue at the start, so that none fails midway for a lock."""

    def stamp(self) -> int | None:
        """That of the settings, which every search asks for."""
        with self.reading() as connection:
            return connection.exec_driver_sql(STAMP).scalar()

    def upgrading(self) -> AbstractContextManager[sa.Connection]:
        """A transaction for changes that the user did not ask for."""
        return self.writing()

    @abstractmethod
    def scrub(self, *tables: sa.Table) -> None:
        """Get rid of what deleted rows have left behind in these tables, which have no padding."""

    @abstractmethod
    def size(self) -> int:
        """In bytes."""

    def faults(self) -> list[str]:
        """Damage below the level of rows, as far as the database can tell."""
        return []

    def close(self) -> None:
        self.engine.dispose()

    @abstractmethod
    def _explain(self, cause: str) -> str:
        """The message for the first line of a driver's error."""

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except json.JSONDecodeError:
            raise GalleryError(f"cannot use the gallery {self}: a record is damaged") from None
        except sa.exc.DBAPIError as error:
            raise GalleryError(self._explain(str(error.orig).partition("\n")[0])) from None
