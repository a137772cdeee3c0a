"""A gallery that lives in memory, and is gone when it is closed."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import sqlalchemy as sa

from facenis.gallery.database import PATIENCE_SECONDS, Database
from facenis.gallery.location import MEMORY
from facenis.gallery.tables import PAGE_BYTES

SQLITE_SETTINGS = f"""
PRAGMA page_size = {PAGE_BYTES};
PRAGMA foreign_keys = ON;
PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY; -- or rows would pass through the system's temporary folder
"""


class _OnlyConnection(sqlite3.Connection):
    def close(self) -> None:
        """SQLAlchemy closes a connection after Ctrl+C, which here would lose the gallery."""
        self.rollback()


class MemoryDatabase(Database):
    def __init__(self) -> None:
        self.connection = sqlite3.connect(
            MEMORY, isolation_level=None, check_same_thread=False, factory=_OnlyConnection
        )
        self.connection.executescript(SQLITE_SETTINGS)
        # A pool of one makes threads take turns.
        self.engine = sa.create_engine(
            "sqlite://",
            creator=lambda: self.connection,
            poolclass=sa.QueuePool,
            pool_size=1,
            max_overflow=0,
            pool_timeout=PATIENCE_SECONDS,
            hide_parameters=True,
        )

    def __str__(self) -> str:
        return MEMORY

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return self.writing()

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._explaining_failure(), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    def scrub(self, *tables: sa.Table) -> None:
        """There is no file to leave traces in."""

    def size(self) -> int:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        with self.reading() as connection:
            return int(connection.exec_driver_sql(query).scalar_one())

    def close(self) -> None:
        super().close()
        sqlite3.Connection.close(self.connection)

    def _explain(self, cause: str) -> str:
        return f"cannot use the gallery in memory: {cause}"
