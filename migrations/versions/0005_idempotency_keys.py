"""An idempotency key for each change."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

# In format 0004, an inbound job's `progress` is the revision before its edit, so the edit is its author's next change.
_BACKFILL_KEY = """
    UPDATE changes SET idempotency_key = :key WHERE id = (SELECT min(id) FROM changes
        WHERE id > :revision AND author = :author AND token <> '' AND idempotency_key IS NULL)
"""


def upgrade() -> None:
    op.add_column("changes", sa.Column("idempotency_key", sa.Text))
    op.create_index("ix_changes_idempotency_key", "changes", ["idempotency_key"], unique=True)
    connection = op.get_bind()
    jobs = "SELECT id, person, progress FROM jobs WHERE lane LIKE 'in %' AND progress >= 0 ORDER BY progress DESC, id"
    for job_id, author, progress in connection.execute(sa.text(jobs)).all():
        connection.execute(sa.text(_BACKFILL_KEY), {"key": f"job:{job_id}", "author": author, "revision": progress})
