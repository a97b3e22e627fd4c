"""Conversation context in the log, two-way hand-offs, and the threads that the bot follows."""

import json
from datetime import timedelta

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("log", sa.Column("conversation", sa.Text))
    op.add_column("log", sa.Column("followed_question", sa.Text))
    op.create_index("ix_log_conversation", "log", ["conversation", "id"])
    op.add_column("tickets", sa.Column("conversation", sa.Text))
    op.add_column("tickets", sa.Column("card_message_id", sa.Text))
    op.add_column("tickets", sa.Column("expiry_time", sa.DateTime))
    op.create_index("ix_tickets_conversation", "tickets", ["conversation"])
    op.create_table(
        "active_threads",
        sa.Column("chat_id", sa.Text, primary_key=True),
        sa.Column("thread_id", sa.Text, primary_key=True),
        sa.Column("user_id", sa.Text, primary_key=True),
        sa.Column("time", sa.DateTime, nullable=False),
    )
    _backfill_tickets(op.get_bind())


def _backfill_tickets(connection: sa.Connection) -> None:
    """Existing tickets become two-way. Those without a reply stay open for the usual time."""
    names = ("id", "asker", "address", "conversation", "card_message_id")
    times = (sa.column("time", sa.DateTime), sa.column("expiry_time", sa.DateTime))
    tickets = sa.table("tickets", *map(sa.column, names), *times)
    answered_ids = set(connection.scalars(sa.text("SELECT ticket_id FROM ticket_replies")))
    first_posts = sa.text("SELECT ticket_id, min(message) FROM ticket_posts GROUP BY ticket_id")
    card_ids: dict[int, str] = dict(connection.execute(first_posts).all())
    for row in connection.execute(sa.select(tickets)).all():
        address = json.loads(row.address)
        is_direct = row.asker == f"{address['platform']}:{address['chat']}" or address["chat"].startswith("D")
        values = {
            "conversation": row.asker if is_direct else f"{row.asker} {address['chat']} {address.get('thread') or ''}",
            "card_message_id": card_ids.get(row.id),
            "expiry_time": None if row.id in answered_ids else row.time + timedelta(days=7),
        }
        connection.execute(tickets.update().filter_by(id=row.id).values(values))
