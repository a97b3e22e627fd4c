"""The language of each admin."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "admin_languages",
        sa.Column("user_id", sa.Text, primary_key=True),
        sa.Column("selected_language", sa.Text),
        sa.Column("detected_language", sa.Text),
        sa.Column("client_language", sa.Text),
    )
