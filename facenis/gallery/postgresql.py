"""A gallery on a PostgreSQL server, in the connection's current schema."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from facenis.core.errors import GalleryError, missing_extra
from facenis.gallery import tables
from facenis.gallery.database import PATIENCE_SECONDS, Database
from facenis.gallery.location import shown

_SECONDS_TO_CONNECT = "10"
_QUEUE = f"""SET LOCAL lock_timeout = '{PATIENCE_SECONDS}s';
    SELECT pg_advisory_xact_lock(hashtext('facenis'), hashtext(current_schema()))"""


class PostgresqlDatabase(Database):
    def __init__(self, url: sa.URL) -> None:
        self._url = url
        try:
            self.engine = sa.create_engine(
                url.set(query={"connect_timeout": _SECONDS_TO_CONNECT, **url.query}),
                isolation_level="READ COMMITTED",  # a writer must see what it has waited for
                connect_args={"client_encoding": "utf8"},
                pool_pre_ping=True,  # a resident process outlives a restart of the server
                pool_timeout=PATIENCE_SECONDS,
                hide_parameters=True,
            )
        except ImportError:
            raise GalleryError(missing_extra("a gallery on PostgreSQL", "postgresql")) from None
        except sa.exc.ArgumentError:
            raise GalleryError(f"the URL of {self} has an impossible host or port") from None

    def __str__(self) -> str:
        return shown(self._url)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._explaining_failure(), self.engine.connect() as connection:
            yield connection.execution_options(
                isolation_level="REPEATABLE READ", postgresql_readonly=True
            )

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._explaining_failure(), self.engine.begin() as connection:
            connection.exec_driver_sql(_QUEUE)
            yield connection

    def scrub(self, *tables: sa.Table) -> None:
        """The server vacuums for itself, and its log and backups are beyond a client's reach."""

    def size(self) -> int:
        sizes = (sa.func.pg_total_relation_size(name) for name in tables.metadata.tables)
        with self.reading() as connection:
            return sum(connection.execute(sa.select(*sizes)).one())

    def _explain(self, cause: str) -> str:
        return f"cannot use the gallery {self}: {cause}"
