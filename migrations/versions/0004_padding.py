"""Padding ahead of what is personal in the large tables, so that erasing need not rewrite them."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "facenis_0004"
down_revision = "facenis_0003"

_PADDING = 4096
_ROWS_AT_ONCE = 50
_DIGESTS = ("crop_digest", "source_digest")


def upgrade() -> None:
    for digest in _DIGESTS:
        op.drop_index(f"ix_samples_{digest}", "samples")
    if op.get_bind().dialect.name == "sqlite":
        for name, columns in _tables().items():
            _remake(name, columns)
    else:  # a server leaves traces whatever the order of the columns
        op.drop_constraint("uq_samples_person_id_crop_digest", "samples")
        for name in _tables():
            op.add_column(name, _padding())
    op.create_index("ix_samples_person_id", "samples", ["person_id"])
    for digest in _DIGESTS:
        op.create_index(f"ix_samples_{digest}", "samples", [sa.text(f"substr({digest}, 1, 4)")])


def _tables() -> dict[str, list[sa.Column[Any]]]:
    return {
        "samples": [
            sa.Column("id", sa.Integer, primary_key=True),
            sa.Column("person_id", sa.Integer, _person(), nullable=False),
            _padding(),
            sa.Column("added_at", sa.DateTime, nullable=False),
            sa.Column("source_name", sa.Text),
            sa.Column("source_digest", sa.Text),
            sa.Column("crop_digest", sa.Text, nullable=False),
            sa.Column("cropped", sa.Boolean, nullable=False),
            sa.Column("visible", sa.Float, nullable=False),
            sa.Column("placement", sa.JSON, nullable=False),
            sa.Column("features", sa.LargeBinary, nullable=False),
            sa.Column("crop", sa.LargeBinary, nullable=False),
        ],
        "eigenspaces": [
            sa.Column("person_id", sa.Integer, _person(), primary_key=True),
            _padding(),
            sa.Column("template", sa.LargeBinary, nullable=False),
        ],
        "sketches": [
            sa.Column("block", sa.Integer, primary_key=True, autoincrement=False),
            sa.Column("stamp", sa.BigInteger, nullable=False),
            _padding(),
            sa.Column("content", sa.LargeBinary, nullable=False),
        ],
    }


def _remake(name: str, columns: list[sa.Column[Any]]) -> None:
    """Rows move a few at a time, into the pages of those before, so the file hardly grows."""
    run = op.get_bind().exec_driver_sql
    op.rename_table(name, "old")
    op.create_table(name, *columns, sqlite_autoincrement=name == "samples")
    # A removed sample's number is never given out again.
    run(f"UPDATE sqlite_sequence SET name = '{name}' WHERE name = 'old'")
    values = ", ".join(f"zeroblob({_PADDING})" if c.name == "padding" else c.name for c in columns)
    some = f"WHERE rowid IN (SELECT rowid FROM old ORDER BY rowid LIMIT {_ROWS_AT_ONCE})"
    while run(f"INSERT INTO {name} SELECT {values} FROM old {some}").rowcount:
        run(f"DELETE FROM old {some}")
    op.drop_table("old")


def _padding() -> sa.Column[bytes]:
    return sa.Column("padding", sa.LargeBinary)


def _person() -> sa.ForeignKey:
    return sa.ForeignKey("people.id", ondelete="CASCADE")
