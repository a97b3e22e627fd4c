"""The work queue, hand-offs, pending uploads and moved chats."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "seen_deliveries",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("time", sa.DateTime, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("id", Id, primary_key=True),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("lane", sa.Text, nullable=False, index=True),
        sa.Column("person", sa.Text, nullable=False),
        sa.Column("payload", sa.Text, nullable=False),
        sa.Column("attempts", Id, nullable=False),
        sa.Column("progress", Id),
        sa.Column("failure", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tickets",
        sa.Column("id", Id, primary_key=True),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("log_id", Id, nullable=False, unique=True),
        sa.Column("asker", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("nearest_entry_ids", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "ticket_posts",
        sa.Column("chat", sa.Text, primary_key=True),
        sa.Column("message", sa.Text, primary_key=True),
        sa.Column("ticket_id", Id, sa.ForeignKey("tickets.id", ondelete="CASCADE"), nullable=False, index=True),
    )
    op.create_table(
        "ticket_replies",
        sa.Column("id", Id, primary_key=True),
        sa.Column("ticket_id", Id, sa.ForeignKey("tickets.id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("text", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "uploads",
        sa.Column("id", Id, primary_key=True),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("person", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "moved_chats", sa.Column("old", sa.Text, primary_key=True), sa.Column("new", sa.Text, nullable=False)
    )
