"""Tells a gallery from other databases, and brings it to the current schema."""

from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from facenis.core.errors import GalleryError
from facenis.gallery.tables import REVISION, metadata

if TYPE_CHECKING:
    from alembic.config import Config

_PREFIX = "facenis_"


def revision_of(connection: sa.Connection, name: str) -> str | None:
    """None for an empty database. Raises `GalleryError` for one that we must not touch."""
    tables = sa.inspect(connection).get_table_names()
    if not tables:
        return None
    query = sa.text("SELECT version_num FROM alembic_version")
    revision = str(connection.scalar(query)) if "alembic_version" in tables else ""
    if not revision.startswith(_PREFIX):
        raise GalleryError(f"{name} is a database, but not a facenis gallery")
    if revision > REVISION:
        raise GalleryError(f"{name} was made by a newer facenis: upgrade facenis to open it")
    return revision


def create(connection: sa.Connection) -> None:
    """What the migrations would make of an empty database, without the wait for Alembic."""
    metadata.create_all(connection, checkfirst=False)
    run = connection.exec_driver_sql
    run("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
    run(f"INSERT INTO alembic_version VALUES ('{REVISION}')")


def upgrade(connection: sa.Connection) -> None:
    from alembic import command, util

    try:
        command.upgrade(alembic_config(connection), "head")
    except util.CommandError as error:
        raise GalleryError(f"cannot upgrade the gallery: {error}") from None


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    package = Path(__file__).parents[1]
    # A wheel carries the revisions inside the package; a checkout has them beside it.
    folder = package / "migrations"
    folder = folder if folder.is_dir() else package.parent / "migrations"
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config
