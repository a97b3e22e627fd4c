"""The web console's sign-in links, sessions and background imports."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "console_tokens",
        sa.Column("token_hash", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("expiry_time", sa.DateTime, nullable=False),
    )
    op.create_table(
        "console_imports",
        sa.Column("id", Id, primary_key=True),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("upload_id", Id),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("heartbeat_time", sa.DateTime, nullable=False),
        sa.Column("details", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )
