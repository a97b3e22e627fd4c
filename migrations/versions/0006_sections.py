"""The source URL of an entry, and whether its answer is a section of a document."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("entries", sa.Column("source_url", sa.Text))
    op.add_column("entries", sa.Column("is_section", sa.Boolean, nullable=False, server_default=sa.false()))
