"""URL sources and their sync state."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "sites",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("is_restricted", sa.Boolean, nullable=False),
        sa.Column("import_change_id", _ID),
        sa.Column("revision", _ID, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("last_attempt_at", sa.DateTime, nullable=False),
        sa.Column("last_success_at", sa.DateTime),
        sa.Column("page_count", _ID, nullable=False),
        sa.Column("problems", sa.JSON, nullable=False),
    )
    op.create_table(
        "site_pages",
        sa.Column("source", sa.Text, sa.ForeignKey("sites.source"), primary_key=True),
        sa.Column("url", sa.Text, primary_key=True),
        sa.Column("etag", sa.Text),
        sa.Column("last_modified", sa.Text),
        sa.Column("content_hash", sa.Text),
        sa.Column("text_hash", sa.Text),
        sa.Column("missing_since", sa.DateTime),
    )
