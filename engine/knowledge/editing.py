"""Manual edits by an admin. Later imports do not overwrite them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from askwell.engine.database.connection import Database
from askwell.engine.errors import ConflictError, NotFoundError, StaleVersionError, ValidationError
from askwell.engine.knowledge.changeset import ChangeResult, Changeset, EntryUpdate
from askwell.engine.knowledge.models import (
    MANUAL_SOURCE,
    MAX_ANSWER_LENGTH,
    AskerPhrasing,
    Entry,
    EntryContent,
    clean_question,
    clean_text,
    format_entry_label,
    hash_question,
)
from askwell.engine.knowledge.provenance import find_declared_paraphrases, record_asker_titles, record_paraphrases
from askwell.engine.knowledge.repository import find_entries_by_question, get_last_entry_id, iter_batches, require_entry
from askwell.engine.knowledge.snapshot import load_synonyms
from askwell.engine.knowledge.transactions import write_knowledge
from askwell.engine.text.formatting import format_excerpt
from askwell.engine.text.paraphrases import find_paraphrases
from askwell.engine.text.tokenization import Lexicon
from askwell.engine.text.validation import validate_question


@dataclass(frozen=True)
class EditResult(ChangeResult):
    entry: Entry  # after the edit
    is_answer_set: bool  # the edit set the answer, which affects all of the entry's questions
    split_from: Entry | None = None  # the entry that had the question, before the edit, if it was split
    kept_questions: tuple[str, ...] = ()  # the questions that stay with `split_from` and its answer

    @property
    def entry_id(self) -> int:
        return self.entry.id


def upsert_entry(
    database: Database,
    question: str,
    answer: str,
    *,
    author: str,
    asker_phrasing: tuple[str, str] | None = None,
    idempotency_key: str | None = None,
) -> EditResult:
    """Set the answer of `question` and of its paraphrases. An entry that also has other questions is split.

    `asker_phrasing` is (text, "platform:user"). If that text is `question`, erasing the user removes the question.
    """
    question, answer = validate_phrasing(question), validate_answer(answer)
    phrasings = [AskerPhrasing(validate_phrasing(asker_phrasing[0]), asker_phrasing[1])] if asker_phrasing else []
    with write_knowledge(database) as connection:
        key = hash_question(question)
        matches = find_entries_by_question(connection, question)
        existing = next((entry for entry in matches if key in map(hash_question, entry.questions)), None)
        moved = _select_paraphrases(connection, existing, question, answer) if existing else set()
        kept = tuple(text for text in existing.questions if text not in moved) if existing else ()
        replaced = None if kept else existing
        if replaced:
            entry = replaced.with_edit(replaced.content._replace(answer=answer, enabled=True))
        else:
            entry = _build_manual_entry(get_last_entry_id(connection) + 1, question, answer, existing, moved)
        entry = entry.with_asker_phrasings(phrasings)
        summary = f"{'Changed the answer of' if replaced else 'Added'} {format_entry_label(entry)}"
        changeset = Changeset.begin(connection, author, summary, idempotency_key)
        reassigned = [*(moved if kept else ()), question, *(text for text, _ in phrasings)]
        changeset.update_entries(_plan_reassignment(connection, entry.id, reassigned))
        if replaced:
            changeset.update_entries([(replaced, entry)])
        else:
            changeset.create_entries([entry])
        if not existing and phrasings and hash_question(phrasings[0].text) == key:
            record_asker_titles(connection, [AskerPhrasing(question, phrasings[0].asker)])
    return EditResult(changeset.change_id, summary, entry, True, existing if kept else None, kept)


def add_question(
    database: Database,
    entry_id: int,
    question: str,
    *,
    author: str,
    asker: str | None = None,
    idempotency_key: str | None = None,
) -> EditResult:
    """Add `question` to the entry and remove it from all others. With `asker`, it is stored as an asker's phrasing."""
    question = validate_phrasing(question)
    with write_knowledge(database) as connection:
        before = require_entry(connection, entry_id)
        if asker:
            after = before.with_asker_phrasings([AskerPhrasing(question, asker)])
        else:
            after = before.with_edit(before.content._replace(questions=_join_unique(before.questions, [question])))
            record_paraphrases(connection, [(before.title, question)])
        return _write_edit(connection, author, idempotency_key, "Added a question to", (before, after), [question])


def update_answer(
    database: Database, entry_id: int, answer: str, *, author: str, idempotency_key: str | None = None
) -> EditResult:
    answer = validate_answer(answer)
    with write_knowledge(database) as connection:
        before = require_entry(connection, entry_id)
        after = before.with_edit(before.content._replace(answer=answer))
        return _write_edit(connection, author, idempotency_key, "Changed the answer of", (before, after))


def update_entry(
    database: Database,
    entry_id: int,
    *,
    author: str,
    answer: str | None = None,
    title: str | None = None,
    add_questions: Sequence[str] = (),
    add_counter_examples: Sequence[str] = (),
    remove: Sequence[str] = (),
    enabled: bool | None = None,
    idempotency_key: str | None = None,
) -> EditResult:
    """Update several fields in one change. `remove` lists questions, counter-examples or askers' phrasings."""
    titles = [] if title is None else [validate_phrasing(title)]
    new_questions = [*titles, *map(validate_phrasing, add_questions)]
    with write_knowledge(database) as connection:
        before = remaining = require_entry(connection, entry_id)
        for text in remove:
            reduced = _remove_phrasings(remaining, {hash_question(validate_phrasing(text))}, counter_examples=True)
            if reduced == remaining:
                raise NotFoundError(f"Entry #{entry_id} has no question {format_excerpt(text)}.")
            remaining = reduced
        content = EntryContent(
            before.answer if answer is None else validate_answer(answer),
            _join_unique(titles, remaining.questions, new_questions),
            _join_unique(remaining.counter_examples, map(validate_phrasing, add_counter_examples)),
            before.enabled if enabled is None else enabled,
        )
        if not content.questions:
            raise ConflictError(f"The edit would leave entry #{entry_id} with no question. Delete the entry instead.")
        after = before.with_edit(content)._replace(asker_phrasings=remaining.asker_phrasings)
        if after == before:
            raise ValidationError(f"The edit leaves entry #{entry_id} as it is. Specify a field to change.")
        record_paraphrases(connection, [(before.title, *new_questions)] if new_questions else [])
        return _write_edit(connection, author, idempotency_key, "Edited", (before, after), new_questions)


def create_entry(
    database: Database, content: EntryContent, *, author: str, idempotency_key: str | None = None
) -> EditResult:
    """Unlike `upsert_entry`, this never changes another entry's answer or questions."""
    with write_knowledge(database) as connection:
        entry = Entry(get_last_entry_id(connection) + 1, MANUAL_SOURCE, _validate_content(connection, content))
        summary = f"Added {format_entry_label(entry)}"
        record_paraphrases(connection, [entry.questions] if len(entry.questions) > 1 else [])
        changeset = Changeset.begin(connection, author, summary, idempotency_key)
        changeset.update_entries(_plan_reassignment(connection, entry.id, entry.questions))
        changeset.create_entries([entry])
    return EditResult(changeset.change_id, summary, entry, is_answer_set=True)


def replace_content(
    database: Database,
    entry_id: int,
    content: EntryContent,
    *,
    author: str,
    expected_version: str,
    removed_phrasings: Collection[str] = (),
    idempotency_key: str | None = None,
) -> EditResult | None:
    """Return None if nothing would change. `removed_phrasings` are the texts of askers' phrasings."""
    with write_knowledge(database) as connection:
        before = require_entry(connection, entry_id)
        content = _validate_content(connection, content, before)
        phrasings = tuple(phrasing for phrasing in before.asker_phrasings if phrasing.text not in removed_phrasings)
        after = before.with_edit(content)._replace(asker_phrasings=phrasings)
        if (after.content, phrasings) == (before.content, before.asker_phrasings):
            return None
        _require_version(before, expected_version)
        new_questions = [question for question in content.questions if question not in before.questions]
        record_paraphrases(connection, [(before.title, *new_questions)] if new_questions else [])
        return _write_edit(connection, author, idempotency_key, "Edited", (before, after), new_questions)


def delete_entry(
    database: Database,
    entry_id: int,
    *,
    author: str,
    expected_version: str | None = None,
    idempotency_key: str | None = None,
) -> EditResult:
    with write_knowledge(database) as connection:
        before = require_entry(connection, entry_id)
        if expected_version is not None:
            _require_version(before, expected_version)
        after = before.with_edit(before.content, deleted=True)
        return _write_edit(connection, author, idempotency_key, "Deleted", (before, after))


def validate_phrasing(text: str) -> str:
    return clean_question(validate_question(text))


def validate_answer(text: str) -> str:
    if not (answer := clean_text(text)):
        raise ValidationError("The answer is empty.")
    if len(answer) > MAX_ANSWER_LENGTH:
        raise ValidationError(f"The answer is too long: {len(answer):,} characters (limit {MAX_ANSWER_LENGTH:,}).")
    return answer


def _require_version(entry: Entry, expected_version: str) -> None:
    if entry.version != expected_version:
        raise StaleVersionError(f"Entry #{entry.id} was changed after you opened it. Nothing was saved.")


def _validate_content(connection: Connection, content: EntryContent, stored: Entry | None = None) -> EntryContent:
    """Only texts that `stored` does not have yet are checked, so that an imported entry can always be edited."""
    old = stored.content if stored else EntryContent("", ())
    old_questions, old_counter_examples = set(old.questions), set(old.counter_examples)
    questions = _join_unique(text if text in old_questions else validate_phrasing(text) for text in content.questions)
    counter_examples = _join_unique(
        text if text in old_counter_examples else validate_phrasing(text) for text in content.counter_examples
    )
    if not questions:
        raise ValidationError("An entry needs at least one question.")
    answer = validate_answer(content.answer)
    questions_by_key = {hash_question(text): text for text in questions}
    for text in counter_examples:
        question = questions_by_key.get(hash_question(text))
        if question and not (question in old_questions and text in old_counter_examples):
            raise ValidationError(f"{format_excerpt(text)} is both a question and a counter-example.")
    new_keys = questions_by_key.keys() - set(map(hash_question, old.questions))
    for batch in iter_batches(questions_by_key[key] for key in new_keys):
        for other in find_entries_by_question(connection, *batch):
            if shared := next((text for text in other.questions if hash_question(text) in new_keys), None):
                raise ConflictError(f"{format_excerpt(shared)} is a question of entry #{other.id}. Edit that first.")
    return EntryContent(answer, questions, counter_examples, content.enabled)


def _write_edit(
    connection: Connection, author: str, key: str | None, verb: str, update: EntryUpdate, reassigned: Sequence[str] = ()
) -> EditResult:
    """Write `update` as a change with the idempotency `key`, and remove `reassigned` from other entries."""
    before, after = update
    summary = f"{verb} {format_entry_label(after)}"
    changeset = Changeset.begin(connection, author, summary, key)
    changeset.update_entries([update, *_plan_reassignment(connection, after.id, reassigned)])
    return EditResult(changeset.change_id, summary, after, is_answer_set=after.answer != before.answer)


def _select_paraphrases(connection: Connection, entry: Entry, question: str, answer: str) -> set[str]:
    """Return the questions and askers' phrasings of `entry` that get the new `answer` along with `question`."""
    if len(entry.questions) == 1 or (entry.answer == answer and entry.enabled):
        return set(entry.questions)
    spellings = [text for text in entry.questions if hash_question(text) == hash_question(question)]
    declared = find_declared_paraphrases(connection, spellings[0], entry.all_questions)
    detected = find_paraphrases(Lexicon(load_synonyms(connection)), question, entry.all_questions, entry.answer)
    return {*spellings, *declared, *detected}


def _build_manual_entry(entry_id: int, question: str, answer: str, origin: Entry | None, moved: set[str]) -> Entry:
    """Build a new entry for `question`, with the `moved` phrasings of `origin`."""
    if origin is None:
        return Entry(entry_id, MANUAL_SOURCE, EntryContent(answer, (question,)))
    key = hash_question(question)
    paraphrases = [text for text in origin.questions if text in moved and hash_question(text) != key]
    phrasings = tuple(phrasing for phrasing in origin.asker_phrasings if phrasing.text in moved)
    content = EntryContent(answer, (question, *paraphrases), origin.counter_examples)
    return Entry(entry_id, MANUAL_SOURCE, content, phrasings)


def _plan_reassignment(connection: Connection, entry_id: int, questions: Sequence[str]) -> Iterator[EntryUpdate]:
    """Remove `questions` from every entry except `entry_id`. An entry with no remaining question is deleted."""
    keys = set(map(hash_question, questions))
    for before in find_entries_by_question(connection, *questions):
        if before.id != entry_id:
            reduced = _remove_phrasings(before, keys)
            content = reduced.content if reduced.questions else before.content
            after = before.with_edit(content, deleted=not reduced.questions)
            yield before, after._replace(asker_phrasings=reduced.asker_phrasings)


def _remove_phrasings(entry: Entry, keys: set[int], *, counter_examples: bool = False) -> Entry:
    def remove_matches(texts: Sequence[str]) -> tuple[str, ...]:
        return tuple(text for text in texts if hash_question(text) not in keys)

    content = entry.content._replace(questions=remove_matches(entry.questions))
    if counter_examples:
        content = content._replace(counter_examples=remove_matches(entry.counter_examples))
    phrasings = tuple(phrasing for phrasing in entry.asker_phrasings if hash_question(phrasing.text) not in keys)
    return entry._replace(content=content, asker_phrasings=phrasings)


def _join_unique(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text for group in groups for text in group))
