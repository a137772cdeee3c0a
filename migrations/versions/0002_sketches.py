"""The sketches that shortlist people. They are drawn when the gallery is next searched."""

import sqlalchemy as sa
from alembic import op

revision = "facenis_0002"
down_revision = "facenis_0001"


def upgrade() -> None:
    op.add_column("settings", sa.Column("sketcher", sa.Text))
    op.create_index("ix_people_expires_on", "people", ["expires_on"])
    op.create_table(
        "sketches",
        sa.Column("block", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("stamp", sa.BigInteger, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
