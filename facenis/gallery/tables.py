"""The schema as it is now. A change here needs a revision in migrations/."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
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
    UniqueConstraint,
)

REVISION = "facenis_0003"
"""The newest migration. Knowing it spares loading Alembic to open a current gallery."""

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
    Column("person_id", ForeignKey("people.id", ondelete="CASCADE"), nullable=False),
    Column("added_at", DateTime, nullable=False),
    Column("source_name", Text),
    Column("source_digest", Text, index=True),
    Column("crop_digest", Text, nullable=False, index=True),
    Column("cropped", Boolean, nullable=False),
    Column("visible", Float, nullable=False),
    Column("placement", JSON, nullable=False),
    # Last, so that reading the columns above need not page through them.
    Column("features", LargeBinary, nullable=False),
    Column("crop", LargeBinary, nullable=False),
    UniqueConstraint("person_id", "crop_digest"),
    sqlite_autoincrement=True,
)

eigenspaces = Table(
    "eigenspaces",
    metadata,
    Column("person_id", ForeignKey("people.id", ondelete="CASCADE"), primary_key=True),
    Column("template", LargeBinary, nullable=False),
)

sketches = Table(
    "sketches",
    metadata,
    Column("block", Integer, primary_key=True, autoincrement=False),
    Column("stamp", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),  # see blocks.py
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
