"""People, their samples and their eigenspaces."""

import sqlalchemy as sa
from alembic import op

revision = "facenis_0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "settings",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("pipeline_name", sa.Text, nullable=False),
        sa.Column("pipeline_stages", sa.JSON, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("stamp", sa.BigInteger, nullable=False),
        sa.Column("false_match_rate", sa.Float),
        sa.Column("calibration", sa.JSON),
    )
    op.create_table(
        "model_files",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "people",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        sa.Column("external_id", sa.Text, unique=True),
        sa.Column("expires_on", sa.Date),
        sa.Column("stamp", sa.BigInteger, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "samples",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("person_id", sa.Integer, _person(), nullable=False),
        sa.Column("added_at", sa.DateTime, nullable=False),
        sa.Column("source_name", sa.Text),
        sa.Column("source_digest", sa.Text),
        sa.Column("crop_digest", sa.Text, nullable=False),
        sa.Column("cropped", sa.Boolean, nullable=False),
        sa.Column("visible", sa.Float, nullable=False),
        sa.Column("placement", sa.JSON, nullable=False),
        sa.Column("features", sa.LargeBinary, nullable=False),
        sa.Column("crop", sa.LargeBinary, nullable=False),
        sa.UniqueConstraint("person_id", "crop_digest"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "eigenspaces",
        sa.Column("person_id", sa.Integer, _person(), primary_key=True),
        sa.Column("template", sa.LargeBinary, nullable=False),
    )


def _person() -> sa.ForeignKey:
    return sa.ForeignKey("people.id", ondelete="CASCADE")
