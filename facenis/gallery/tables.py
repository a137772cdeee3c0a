"""The schema as it is now. A change here needs a revision in migrations/.

SQLite zeroes a deleted row, but not the copies that it left when it moved rows between pages. It
moves only the start of a row, which is under a page long. So the large tables begin with a page of
padding, and their indexes hold nothing that tells people apart. The small ones, `people` and
`visits`, are written anew after an erasure.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Date,
    DateTime,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    func,
    literal_column,
)

REVISION = "facenis_0004"
"""The newest migration. Knowing it spares loading Alembic to open a current gallery."""

PAGE_BYTES = 4096
PREFIX_LENGTH = 4
"""Of a digest, in an index: enough to find its row among a few, and too little to identify it."""


def prefix_of(digest: ColumnElement[Any]) -> ColumnElement[Any]:
    # Spelt out, since a query with parameters in their place would not use the index.
    return func.substr(digest, literal_column("1"), literal_column(str(PREFIX_LENGTH)))


def _padding() -> Column[bytes]:
    return Column("padding", LargeBinary, default=bytes(PAGE_BYTES))


metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    }
)

settings = Table(
    "settings",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("pipeline_name", Text, nullable=False),
    Column("pipeline_stages", JSON, nullable=False),
    Column("fingerprint", Text, nullable=False),
    # Drawn anew by each change, so that a long-lived reader sees at a glance if there was one.
    # A counter would repeat itself after a backup was put back.
    Column("stamp", BigInteger, nullable=False),
    Column("false_match_rate", Float),
    Column("calibration", JSON(none_as_null=True)),
    Column("sketcher", Text),  # the fingerprint of what drew the sketches
    Column("log_days", Integer),  # how long the log keeps a visit
)

model_files = Table(
    "model_files",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

people = Table(
    "people",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("key", Text, nullable=False, unique=True),
    Column("external_id", Text, unique=True),
    Column("expires_on", Date, index=True),
    Column("stamp", BigInteger, nullable=False),  # of the eigenspace's last change
    sqlite_autoincrement=True,  # a removed person's number is never given out again
)

samples = Table(
    "samples",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("person_id", ForeignKey("people.id", ondelete="CASCADE"), nullable=False, index=True),
    _padding(),
    Column("added_at", DateTime, nullable=False),
    Column("source_name", Text),
    Column("source_digest", Text),
    Column("crop_digest", Text, nullable=False),  # `add_samples` keeps it unique for a person
    Column("cropped", Boolean, nullable=False),
    Column("visible", Float, nullable=False),
    Column("placement", JSON, nullable=False),
    # Last, so that reading the columns above need not page through them.
    Column("features", LargeBinary, nullable=False),
    Column("crop", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)
Index("ix_samples_crop_digest", prefix_of(samples.c.crop_digest))
Index("ix_samples_source_digest", prefix_of(samples.c.source_digest))

eigenspaces = Table(
    "eigenspaces",
    metadata,
    Column("person_id", ForeignKey("people.id", ondelete="CASCADE"), primary_key=True),
    _padding(),
    Column("template", LargeBinary, nullable=False),
)

sketches = Table(
    "sketches",
    metadata,
    Column("block", Integer, primary_key=True, autoincrement=False),
    Column("stamp", BigInteger, nullable=False),
    _padding(),
    Column("content", LargeBinary, nullable=False),  # see index_blocks.py
)

visits = Table(
    "visits",
    metadata,
    Column("id", Text, primary_key=True),
    Column("person_id", ForeignKey("people.id", ondelete="CASCADE"), nullable=False),
    Column("camera", Text, nullable=False),
    Column("day", Date, nullable=False, index=True),  # on which it began, by the camera's clock
    Column("began", DateTime, nullable=False),  # in UTC, as `ended` is
    Column("ended", DateTime, nullable=False, index=True),
    Column("utc_offset", Integer, nullable=False),  # of the camera's clock, in seconds
    Column("score", Float, nullable=False),
    Index(None, "person_id", "ended"),
)
