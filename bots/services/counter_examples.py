"""The guarantee that an entry is never sent for one of its counter-examples.

In ranking, a counter-example only competes with the entry's other rows. That misses a message that is completed from
its context or answered by one clause, and `ASKWELL_RERANK=mean-prob` ignores counter-examples.
"""

from dataclasses import replace

from sqlalchemy import bindparam, select

from askwell.bots.services.intents import strip_courtesies
from askwell.engine.conversations.queries import FOLLOW_UP_SEPARATOR
from askwell.engine.database.connection import Database
from askwell.engine.database.statement import PreparedStatement
from askwell.engine.database.tables.knowledge import PhrasingRow
from askwell.engine.knowledge.models import clean_question, hash_question
from askwell.engine.results import AnswerResult
from askwell.engine.text.boilerplate import remove_courtesies
from askwell.engine.text.normalization import fold_text

_SELECT_KEYS = PreparedStatement(
    select(PhrasingRow.key).where(
        PhrasingRow.entry_id == bindparam("entry_id"), PhrasingRow.counter == bindparam("counter")
    )
)


def build_counter_example(question: str, followed_question: str | None) -> str:
    """A follow-up names its context by a hash. The earlier question's words would stop its own answer too."""
    text = clean_question(strip_courtesies(question) or question)
    if followed_question is None:
        return text
    return f"[{hash_question(strip_courtesies(followed_question)) & 0xFFFFFFFF:08x}]{FOLLOW_UP_SEPARATOR}{text}"


def compute_question_keys(question: str, followed_question: str | None) -> set[int]:
    """Return the keys of the question as asked, without greetings, without polite phrases, and in its context."""
    text = build_counter_example(question, None)
    in_context = build_counter_example(question, followed_question)
    return set(map(hash_question, {question, text, remove_courtesies(fold_text(text)) or text, in_context}))


def is_counter_example(database: Database, result: AnswerResult) -> bool:
    """A question that an admin attached to the entry again overrides the counter-example."""

    def load_keys(*, counter: bool) -> set[int]:
        return {key for (key,) in database.fetch_rows(_SELECT_KEYS, {"entry_id": result.entry_id, "counter": counter})}

    if not (counter_keys := load_keys(counter=True)):
        return False
    keys = compute_question_keys(result.question, result.followed_question)
    return bool(keys & counter_keys) and not keys & load_keys(counter=False)


def enforce_counter_examples(database: Database, result: AnswerResult) -> AnswerResult:
    """Return a fallback in place of an answer whose entry has the question as a counter-example."""
    if result.entry_id is None or not is_counter_example(database, result):
        return result
    others = tuple(entry for entry in result.candidates if entry.entry_id != result.entry_id)
    return replace(
        result, outcome="fallback", answer=None, entry_id=None, passage=None, source_url=None, candidates=others
    )
