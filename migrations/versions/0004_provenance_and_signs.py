"""Where sources, paraphrases and titles came from, and question keys that include signs."""

import json
import re
from collections import defaultdict

import sqlalchemy as sa
from alembic import op

from askwell.engine.knowledge.models import clean_question, hash_question, hash_text

revision = "0004"
down_revision = "0003"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

# Any other question normalizes as before. Non-ASCII text is included for its full-width forms.
_MAY_HAVE_SIGN = re.compile(r"[-+<>]|[^\x00-\x7f]")


def upgrade() -> None:
    op.create_table(
        "source_files",
        sa.Column("path", sa.Text, primary_key=True),
        sa.Column("root", sa.Text, primary_key=True),
        sa.Column("source", sa.Text),
    )
    op.create_table(
        "paraphrases",
        sa.Column("group_hash", Id, primary_key=True),
        sa.Column("text_hash", Id, primary_key=True, index=True),
    )
    asker_titles = op.create_table(
        "asker_titles",
        sa.Column("asker", sa.Text, primary_key=True),
        sa.Column("text_hash", Id, primary_key=True),
        sa.Column("text", sa.Text, nullable=False),
    )
    connection = op.get_bind()
    _recompute_question_keys(connection)
    op.bulk_insert(asker_titles, _find_asker_titles(connection))


def _recompute_question_keys(connection: sa.Connection) -> None:
    updates = [
        {"id": phrasing_id, "key": new_key}
        for phrasing_id, text, key in connection.execute(sa.text('SELECT id, text, "key" FROM phrasings'))
        if _MAY_HAVE_SIGN.search(text) and (new_key := hash_question(text)) != key
    ]
    if updates:
        connection.execute(sa.text('UPDATE phrasings SET "key" = :key WHERE id = :id'), updates)


def _find_asker_titles(connection: sa.Connection) -> list[dict[str, object]]:
    """Find the questions that entries were created with, and that exactly one asker had sent."""
    askers: defaultdict[tuple[int, int], set[str]] = defaultdict(set)
    resolved_rows = """
        SELECT settled_by, question, platform || ':' || user_id FROM log WHERE settled_by IS NOT NULL
    """
    for change_id, question, asker in connection.execute(sa.text(resolved_rows)):
        askers[change_id, hash_question(clean_question(question))].add(asker)
    created_entries = """
        SELECT changes.id, entries.id,
            (SELECT state FROM entry_versions WHERE entry_id = entries.id ORDER BY change_id LIMIT 1)
        FROM changes JOIN entries ON entries.id BETWEEN first_new_entry AND last_new_entry
        WHERE source = 'taught'
    """
    current_questions = sa.text("SELECT text FROM phrasings WHERE entry_id = :id AND asker IS NULL")
    titles = set()
    for change_id, entry_id, first_state in connection.execute(sa.text(created_entries)).all():
        texts = (
            json.loads(first_state)[2][1] if first_state else connection.scalars(current_questions, {"id": entry_id})
        )
        for text in set(texts):
            if len(authors := askers[change_id, hash_question(text)]) == 1:
                titles.add((min(authors), text))
    return [{"asker": asker, "text_hash": hash_text(text), "text": text} for asker, text in titles]
