"""Side effects of an import for an admin to check. They derive from the plan, so a dry run needs no write."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from askwell.engine.importer.plan import ImportPlan
from askwell.engine.importer.queries import QuestionMatch, find_question_matches, load_confirmed_questions
from askwell.engine.importer.results import ParseResult
from askwell.engine.knowledge.models import hash_question
from askwell.engine.knowledge.repository import load_entries_by_id
from askwell.engine.text.formatting import format_excerpt

_MAX_LISTED_IDS = 5

type QuestionIndex = dict[int, list[QuestionMatch]]


class Review(NamedTuple):
    ambiguous_questions: list[str]  # questions with more than one answer
    overlap_by_source: Counter[str]  # the number of imported questions that each other source also has
    changed_confirmations: list[str]  # logged questions whose user-confirmed answer changes or is removed


def review_plan(connection: Connection, plan: ImportPlan, files: Sequence[ParseResult]) -> Review:
    """Compare `plan` with the stored entries. Must be called before `plan` is applied."""
    sources = {record.exported_from or file.source for file in files for record in file.records}
    question_index = _index_questions(connection, plan)
    ambiguous = []
    overlap: Counter[str] = Counter()
    for matches in question_index.values():
        if len(matches) == 1:
            continue
        overlap.update({match.source for match in matches if match.source not in sources})
        if len({match.answer for match in matches}) > 1:
            ids = sorted({match.entry_id for match in matches})
            listed_ids = ", ".join(f"#{entry_id}" for entry_id in ids[:_MAX_LISTED_IDS])
            suffix = f" and {len(ids) - _MAX_LISTED_IDS:,} more" if len(ids) > _MAX_LISTED_IDS else ""
            ambiguous.append((ids[0], f"{format_excerpt(min(matches).question)} in {listed_ids}{suffix}"))
    confirmations = _diff_confirmations(connection, plan, question_index)
    return Review([line for _, line in sorted(ambiguous)], overlap, list(confirmations))


def _index_questions(connection: Connection, plan: ImportPlan) -> QuestionIndex:
    """Map each question key in `plan` to the active entries that will have it after the import."""
    matches: defaultdict[int, list[QuestionMatch]] = defaultdict(list)
    for entry in [*(after for _, after in plan.updates.values()), *plan.created]:
        if entry.is_active:
            for text in (*entry.content.questions, *(phrasing.text for phrasing in entry.asker_phrasings)):
                matches[hash_question(text)].append(QuestionMatch(entry.id, entry.source, entry.content.answer, text))
    for key, match in find_question_matches(connection, matches):
        if match.entry_id not in plan.updates:
            matches[key].append(match)
    return matches


def _diff_confirmations(connection: Connection, plan: ImportPlan, question_index: QuestionIndex) -> Iterator[str]:
    confirmed = load_confirmed_questions(connection)
    entries = load_entries_by_id(connection, set(confirmed.values()))
    for key, (question, entry_id) in {hash_question(text): (text, id_) for text, id_ in confirmed.items()}.items():
        before = entries.get(entry_id)
        if before is None or not before.is_active:
            continue
        _, after = plan.updates.get(entry_id, (before, before))
        new_id, new_answer = entry_id, after.content.answer if after.is_active else None
        if (matches := question_index.get(key)) and all(match.entry_id != entry_id for match in matches):
            new_id, new_answer = matches[0].entry_id, matches[0].answer
        if new_answer is None:
            yield f"{format_excerpt(question)} lost its answer, #{entry_id}"
        elif new_answer != before.content.answer:
            yield f"{format_excerpt(question)} now gets {format_excerpt(new_answer)} from #{new_id}"
