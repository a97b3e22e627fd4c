"""The entries that an admin may attach a group of questions to."""

import re
from typing import NamedTuple

from sqlalchemy import Connection

from askwell.bots.services.review.groups import QuestionGroup, count_entry_feedback
from askwell.engine.conversations.queries import FOLLOW_UP_SEPARATOR
from askwell.engine.engine import Engine
from askwell.engine.followups.resolver import answer_in_context
from askwell.engine.knowledge.models import Entry
from askwell.engine.knowledge.repository import load_entries_by_id, search_entries
from askwell.engine.results import Turn
from askwell.engine.text.validation import MAX_QUESTION_LENGTH

MAX_NEAREST_ENTRIES = 3
MAX_SEARCH_RESULTS = 6
_ENTRY_ID = re.compile(r"#([0-9]{1,9})")


class EntryOption(NamedTuple):
    entry: Entry
    score: float | None = None
    click_count: int = 0  # how often the group's askers chose it from the suggestions
    downvote_count: int = 0


def find_nearest_options(connection: Connection, engine: Engine, group: QuestionGroup) -> list[EntryOption]:
    """Entries that askers chose come first. The question is asked again, since the FAQ may have changed."""
    followed_question, _, question = group.representative.text.rpartition(FOLLOW_UP_SEPARATOR)
    history = [Turn(followed_question, None)] if followed_question else []
    scores = {entry.entry_id: entry.score for entry in answer_in_context(engine, question, history).candidates}
    downvotes, clicks = count_entry_feedback(connection, group)
    clicked_ids = [entry_id for entry_id, _ in clicks.most_common(MAX_NEAREST_ENTRIES - 1)]
    entries = _load_active_entries(connection, [*clicked_ids, *scores])[:MAX_NEAREST_ENTRIES]
    return [EntryOption(entry, scores.get(entry.id), clicks[entry.id], downvotes[entry.id]) for entry in entries]


def search_options(connection: Connection, engine: Engine, text: str) -> list[EntryOption]:
    """`text` is an id such as #12, or words. Entries that contain the words precede those with a similar meaning."""
    if match := _ENTRY_ID.fullmatch(text):
        entry_ids = [int(match[1])]
    else:
        text = text[:MAX_QUESTION_LENGTH]
        ranked_ids = [entry.entry_id for entry in engine.ask(text).candidates]
        matched_ids = [entry.id for entry in search_entries(connection, text, MAX_SEARCH_RESULTS).entries]
        entry_ids = [*(entry_id for entry_id in ranked_ids if entry_id in matched_ids), *matched_ids, *ranked_ids]
    return list(map(EntryOption, _load_active_entries(connection, entry_ids)[:MAX_SEARCH_RESULTS]))


def _load_active_entries(connection: Connection, entry_ids: list[int]) -> list[Entry]:
    entries = load_entries_by_id(connection, entry_ids)
    return [entry for entry in map(entries.get, dict.fromkeys(entry_ids)) if entry and entry.is_active]
