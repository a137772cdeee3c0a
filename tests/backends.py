"""Fixtures that run each test of a folder on SQLite, and on FACENIS_TEST_POSTGRESQL too."""

import secrets
from contextlib import closing, contextmanager

import psycopg
import pytest
import sqlalchemy as sa
from alembic import command
from helpers import PEOPLE, POSTGRESQL, needs_postgresql

from facenis import Gallery
from facenis.demo import photo_of
from facenis.gallery import migrate, tables
from facenis.gallery.store import database_at

__all__ = [
    "_enrolled_on_server",
    "address",
    "empty_database",
    "on_server",
    "pytest_generate_tests",
    "vacant",
]


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        server = [] if metafunc.definition.get_closest_marker("file_only") else ["postgresql"]
        on_server = [pytest.param(name, marks=needs_postgresql) for name in server]
        metafunc.parametrize("backend", ["sqlite", *on_server])


@contextmanager
def new_database(like="template0"):
    name = f"facenis_test_{secrets.token_hex(6)}"
    with psycopg.connect(POSTGRESQL, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} TEMPLATE {like}")
        try:
            yield f"{POSTGRESQL.rsplit('/', 1)[0]}/{name}"
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def _enrolled_on_server():
    with new_database() as url:
        with Gallery(url, create=True, pipeline="nis") as gallery:
            for person in PEOPLE:
                gallery.enroll(person, photo_of(person, "even"))
        yield url.rsplit("/", 1)[1]


@pytest.fixture
def on_server(_enrolled_on_server):
    """The URL of a gallery of five."""
    with new_database(like=_enrolled_on_server) as url:
        yield url


@pytest.fixture
def empty_database():
    with new_database() as url:
        yield url


@pytest.fixture
def address(address, backend, request):
    return address if backend == "sqlite" else request.getfixturevalue("on_server")


@pytest.fixture
def vacant(backend, tmp_path, request):
    """Where there is no gallery yet."""
    return tmp_path / "new.db" if backend == "sqlite" else request.getfixturevalue("empty_database")


def go_back(address, revision):
    """Put a gallery's rows into the tables of an older schema."""
    with closing(database_at(address, create=True)) as database, database.writing() as connection:
        rows = {
            table.name: connection.execute(sa.select(table)).mappings().all()
            for table in tables.metadata.sorted_tables
        }
        tables.metadata.drop_all(connection)
        connection.exec_driver_sql("DROP TABLE alembic_version")
        command.upgrade(migrate.alembic_config(connection), revision)
        older = sa.MetaData()
        older.reflect(connection)
        for table in older.sorted_tables:
            for row in rows.get(table.name, ()):
                connection.execute(sa.insert(table), {c.name: row[c.name] for c in table.c})
