"""The visit log, which is empty until it is asked for, and how long it keeps a visit."""

import sqlalchemy as sa
from alembic import op

revision = "facenis_0003"
down_revision = "facenis_0002"


def upgrade() -> None:
    op.add_column("settings", sa.Column("log_days", sa.Integer))
    op.create_table(
        "visits",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column(
            "person_id", sa.Integer, sa.ForeignKey("people.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("camera", sa.Text, nullable=False),
        sa.Column("day", sa.Date, nullable=False),
        sa.Column("began", sa.DateTime, nullable=False),
        sa.Column("ended", sa.DateTime, nullable=False),
        sa.Column("utc_offset", sa.Integer, nullable=False),
        sa.Column("score", sa.Float, nullable=False),
    )
    op.create_index("ix_visits_person_id", "visits", ["person_id", "ended"])
    op.create_index("ix_visits_day", "visits", ["day"])
    op.create_index("ix_visits_ended", "visits", ["ended"])
    # So that a photo cannot be enrolled under a second name, however large the gallery.
    op.create_index("ix_samples_crop_digest", "samples", ["crop_digest"])
    op.create_index("ix_samples_source_digest", "samples", ["source_digest"])
