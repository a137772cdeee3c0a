"""A gallery in an SQLite file."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path, PurePath
from urllib.parse import quote

import sqlalchemy as sa

from facenis.core.errors import GalleryError
from facenis.gallery.database import PATIENCE_SECONDS, STAMP, Database
from facenis.gallery.memory import SQLITE_SETTINGS, MemoryDatabase
from facenis.io.open_databases import hold

_log = logging.getLogger(__name__)


class SqliteDatabase(Database):
    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        _prepare_file(self.path, create)
        # SQLite needs the folder too, for its journal.
        self._is_read_only = not (
            _is_writable(self.path) and _is_writable(self.path.resolve().parent)
        )
        self.engine = _sqlite_engine(
            f"{file_uri(path)}?mode={'ro' if self._is_read_only else 'rw'}"
        )
        self._file = self.path.stat()
        hold(self, self.path)

    def __str__(self) -> str:
        return str(self.path)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        self._follow_the_file()
        with self._explaining_failure(), self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        self._follow_the_file()
        with self._explaining_failure(), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def stamp(self) -> int | None:
        """Past SQLAlchemy, which takes longer over it than matching a few people does."""
        self._follow_the_file()
        with (
            suppress(sqlite3.Error, sa.exc.DBAPIError),
            closing(self.engine.raw_connection()) as raw,
        ):
            return next((row[0] for row in raw.execute(STAMP).fetchall()), None)
        return None  # the next transaction explains what is wrong

    def upgrading(self) -> AbstractContextManager[sa.Connection]:
        if self._is_read_only and not self.is_private_copy:
            _log.warning("%s is read-only, so it is upgraded in memory only.", self)
            self._move_into_memory()
        return self.writing()

    def size(self) -> int:
        return self.path.stat().st_size

    def faults(self) -> list[str]:
        with self.reading() as connection:
            run = connection.exec_driver_sql
            faults = [line for line in run("PRAGMA integrity_check").scalars() if line != "ok"]
            orphans = [f"a row of {r[0]} has no person" for r in run("PRAGMA foreign_key_check")]
        return faults + orphans

    def scrub(self, *tables: sa.Table) -> None:
        """Emptying a table zeroes all its pages, and so the copies that moved rows have left."""
        try:
            with self._explaining_failure(), self.engine.begin() as connection:
                run = connection.exec_driver_sql
                connection.detach()  # so that no other transaction gets it without its checks
                run("PRAGMA foreign_keys = OFF")
                run("BEGIN IMMEDIATE")
                for table in tables:
                    run(f"CREATE TEMP TABLE kept AS SELECT * FROM {table.name}")
                    run(f"DELETE FROM {table.name}")
                    run(f"INSERT INTO {table.name} SELECT * FROM kept")
                    run("DROP TABLE kept")
        except GalleryError as error:
            raise GalleryError(
                f"the change is stored, but traces of the old data may remain ({error}); "
                "`facenis gallery purge` wipes them"
            ) from None

    def _move_into_memory(self) -> None:
        """Go on with a private copy, which can be upgraded although the file cannot."""
        memory = MemoryDatabase()
        with self._explaining_failure(), self.engine.connect() as connection:
            connection.connection.backup(memory.connection)
        self.engine.dispose()
        self.engine, self.is_private_copy = memory.engine, True

    def _follow_the_file(self) -> None:
        """Connections would go on reading a replaced or deleted file, or a stale copy."""
        try:
            now = self.path.stat()
        except OSError:
            _prepare_file(self.path, create=False)  # says what has become of it
            raise
        is_replaced = not os.path.samestat(now, self._file)
        if self.is_private_copy and (is_replaced or now.st_mtime_ns != self._file.st_mtime_ns):
            raise GalleryError(f"{self} has changed since it was upgraded in memory: open it again")
        if is_replaced:
            self.engine.dispose()
        self._file = now

    def _explain(self, cause: str) -> str:
        if "not a database" in cause:
            return f"{self} is not a facenis gallery, or is damaged"
        if "malformed" in cause:
            cause = "it is damaged; restore a backup or an export"
        elif "readonly" in cause:
            cause = "it is read-only"
        return f"cannot use the gallery {self}: {cause}"


def file_uri(path: PurePath) -> str:
    """`Path.as_uri` makes the server of a Windows UNC path the URI's host, which SQLite refuses."""
    rooted = path.as_posix() if path.as_posix().startswith("/") else f"/{path.as_posix()}"
    return f"file://{quote(os.fsencode(rooted), safe='/:')}"


def _is_writable(path: Path) -> bool:
    """Root could write to anything, but what is marked read-only is meant to stay as it is."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def _prepare_file(path: Path, create: bool) -> None:
    try:
        if create and not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # SQLite gives its journal the mode of the file.
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        if path.is_dir():
            raise GalleryError(f"{path} is a folder, but a gallery is a file")
        if not path.is_file():
            raise GalleryError(f"there is no gallery at {path}; enrolling someone creates one")
    except OSError as error:
        raise GalleryError(f"cannot use the gallery {path}: {error.strerror}") from None


def _sqlite_engine(uri: str) -> sa.Engine:
    # The journal is SQLite's default, not a WAL: at rest the gallery is one file, which can be
    # copied, read from read-only media, and erased from.
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            uri, timeout=PATIENCE_SECONDS, uri=True, isolation_level=None, check_same_thread=False
        )
        connection.executescript(SQLITE_SETTINGS)
        return connection

    return sa.create_engine(
        "sqlite://", creator=connect, poolclass=sa.QueuePool, max_overflow=-1, hide_parameters=True
    )
