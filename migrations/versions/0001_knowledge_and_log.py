"""The knowledge, its history and the conversation log."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "changes",
        sa.Column("id", Id, primary_key=True),
        sa.Column("token", sa.Text, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("undoable", sa.Boolean, nullable=False),
        sa.Column("undone_by", Id),
        sa.Column("first_new_entry", Id),
        sa.Column("last_new_entry", Id),
        sa.Column("earlier_terms", sa.JSON),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "entries",
        sa.Column("id", Id, primary_key=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("answer", sa.Text, nullable=False),
        sa.Column("enabled", sa.Boolean, nullable=False),
        sa.Column("deleted", sa.Boolean, nullable=False),
        sa.Column("revision", Id, nullable=False, index=True),
        sa.Column("imported", sa.Text),
        sa.Index("ix_entries_source", "source", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "entry_versions",
        sa.Column("entry_id", Id, primary_key=True),
        sa.Column("change_id", Id, primary_key=True, index=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("quotes_askers", sa.Boolean, nullable=False),
    )
    op.create_table(
        "phrasings",
        sa.Column("id", Id, primary_key=True),
        sa.Column("entry_id", Id, sa.ForeignKey("entries.id"), nullable=False, index=True),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("key", Id, index=True),
        sa.Column("counter", sa.Boolean, nullable=False),
        sa.Column("asker", sa.Text),
    )
    op.create_table("terms", sa.Column("word", sa.Text, primary_key=True), sa.Column("means", sa.Text))
    op.create_table(
        "log",
        sa.Column("id", Id, primary_key=True),
        sa.Column("time", sa.DateTime, nullable=False, index=True),
        sa.Column("platform", sa.Text, nullable=False),
        sa.Column("chat_id", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("reply", sa.Text, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("entry_id", Id),
        sa.Column("best_entry_id", Id),
        sa.Column("best_title", sa.Text),
        sa.Column("score", sa.Double, nullable=False),
        sa.Column("mean_prob", sa.Double),
        sa.Column("keyword_confidence", sa.Double, nullable=False),
        sa.Column("soft_confidence", sa.Double, nullable=False),
        sa.Column("exact_confidence", sa.Double, nullable=False),
        sa.Column("missed_keywords", sa.JSON, nullable=False),
        sa.Column("suggested_entry_ids", sa.JSON, nullable=False),
        sa.Column("latency_ms", sa.Double, nullable=False),
        sa.Column("vote", Id),
        sa.Column("pressed_entry_id", Id),
        sa.Column("settled_by", Id),
        sa.Index("ix_log_user", "platform", "user_id"),
        sqlite_autoincrement=True,
    )
