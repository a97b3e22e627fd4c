"""Planning the merge of parsed records into the stored entries. Admin edits take precedence."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import inf
from typing import NamedTuple

from sqlalchemy import Connection

from askwell.engine.database.tables.knowledge import EntryRow
from askwell.engine.importer.matching import QuestionKey, group_records, match_entries
from askwell.engine.importer.plan import ImportPlan
from askwell.engine.importer.results import ParseResult, Record
from askwell.engine.knowledge.models import (
    MANUAL_SOURCE,
    Entry,
    EntryContent,
    format_entry_label,
    hash_question,
    merge_contents,
)
from askwell.engine.knowledge.repository import get_last_entry_id, iter_entries
from askwell.engine.text.formatting import format_excerpt


class MergeOptions(NamedTuple):
    replace: bool
    overwrite: bool
    retained_urls: frozenset[str] = frozenset()  # pages that were not read again, whose entries stay as they are
    required_source: str | None = None  # merged even if no file has records for it


def plan_entries(connection: Connection, files: Sequence[ParseResult], options: MergeOptions) -> ImportPlan:
    plan = ImportPlan(get_last_entry_id(connection))
    records_by_source: defaultdict[str, list[Record]] = defaultdict(list)
    if options.required_source:
        records_by_source[options.required_source] = []
    for file in files:
        for record in file.records:
            records_by_source[record.exported_from or file.source].append(record)
    pinned = _load_pinned_questions(connection, list(records_by_source) if options.overwrite else [])
    merger = _Merger(plan, pinned, options.replace, options.overwrite, options.retained_urls)
    new_records = [
        (source, record)
        for source, records in records_by_source.items()
        for record in merger.merge_source(group_records(records), iter_entries(connection, EntryRow.source == source))
    ]
    # Exported entries keep their ids where those are unused, so they are created first, in id order.
    for source, record in sorted(new_records, key=lambda pair: _parse_exported_id(pair[1]) or inf):
        plan.create_entry(source, record.content, _parse_exported_id(record))
    return plan


def _parse_exported_id(record: Record) -> int:
    return int(record.key) if record.exported_from and record.key.isdecimal() and len(record.key) < 10 else 0


def _load_pinned_questions(connection: Connection, overwritten_sources: list[str]) -> dict[int, Entry]:
    """Map the key of each question whose answer an admin set to its entry."""
    pinned = {}
    is_edited = (EntryRow.source == MANUAL_SOURCE) | EntryRow.imported.is_not(None)
    for entry in iter_entries(connection, is_edited & EntryRow.source.not_in(overwritten_sources) & ~EntryRow.deleted):
        has_file_answer = entry.source != MANUAL_SOURCE and entry.content.answer == entry.imported_content.answer
        questions = set(entry.content.questions) - set(entry.imported_content.questions if has_file_answer else ())
        pinned.update(dict.fromkeys(map(hash_question, questions), entry))
    return pinned


@dataclass(frozen=True)
class _Merger:
    plan: ImportPlan
    pinned: Mapping[int, Entry]
    replace: bool
    overwrite: bool
    retained_urls: frozenset[str]
    get_key: QuestionKey = field(default_factory=lambda: cache(hash_question))  # hashed repeatedly

    def merge_source(self, records: list[Record], stored: Iterable[Entry]) -> list[Record]:
        """Plan the changes to one source's stored entries, and return the records that are new."""
        records, entries = self._drop_unchanged(records, stored)
        matches = match_entries(records, entries, self.get_key)
        if self.pinned:
            records = [self._drop_pinned_questions(record, matches.get(index)) for index, record in enumerate(records)]
        # A question that the file assigns to another answer has moved, and is not reported as missing.
        file_keys = {self.get_key(text) for record in records if entries for text in record.content.questions}
        for index, entry in sorted(matches.items()):
            self._merge_entry(entry, records[index], file_keys)
        matched_ids = {entry.id for entry in matches.values()}
        for entry in entries:
            if entry.id not in matched_ids and not entry.deleted:
                self._handle_missing_entry(entry, file_keys)
        return [record for index, record in enumerate(records) if index not in matches and record.content.questions]

    def _drop_unchanged(self, records: list[Record], stored: Iterable[Entry]) -> tuple[list[Record], list[Entry]]:
        """Count and drop exact matches while streaming `stored`, so that only changed entries stay in memory."""
        pending = {record.content: record for record in records}
        entries = []
        for entry in stored:
            identical = None if entry.deleted else pending.get(entry.content)
            if identical and (identical.exported_from or not entry.imported):
                del pending[entry.content]
                self.plan.unchanged_count += 1
            elif entry.source_url and entry.source_url.partition("#")[0] in self.retained_urls:
                self.plan.unchanged_count += not entry.deleted
            else:
                entries.append(entry)
        return list(pending.values()), entries

    def _drop_pinned_questions(self, record: Record, match: Entry | None) -> Record:
        existing = {*match.content.questions, *match.imported_content.questions} if match else set()
        kept = []
        for question in record.content.questions:
            owner = None if question in existing else self.pinned.get(hash_question(question))
            if owner and owner.imported_content.is_section and record.content.is_section:
                owner = None  # another section with the same heading
            if owner is None or (match and match.id == owner.id) or owner.content.answer == record.content.answer:
                kept.append(question)
            else:
                conflict = f"{format_excerpt(question)} keeps the answer that an admin gave it in #{owner.id}"
                self.plan.conflicts.append(conflict)
        return record._replace(content=record.content._replace(questions=tuple(kept)))

    def _merge_entry(self, entry: Entry, record: Record, file_keys: set[int]) -> None:
        incoming = record.content
        if not incoming.questions:
            return
        if entry.deleted and (self.overwrite or not entry.imported):
            restored = entry._replace(content=incoming, deleted=False, imported=None)
            keeps_edits = entry.is_section and not (self.overwrite or record.exported_from)
            self.plan.update_entry(entry, _restore_taught_questions(restored, entry) if keeps_edits else restored)
            return
        is_section = incoming.is_section and not record.exported_from  # its new title replaces the old one
        keeps_questions = not (self.replace or is_section)
        if keeps_questions and (missing := self._find_missing_questions(entry.imported_content, file_keys)):
            incoming = incoming._replace(questions=incoming.questions + missing)
            if reported := tuple(text for text in missing if text in entry.content.questions and not entry.deleted):
                self.plan.missing.append(entry._replace(content=entry.content._replace(questions=reported)))
        merged = incoming if self.overwrite else merge_contents(entry.imported_content, entry.content, incoming)
        if conflict := _describe_conflict(entry, merged, incoming):
            self.plan.conflicts.append(f"{format_entry_label(entry)} {conflict}")
        if entry.deleted:
            return
        # An export includes admin edits, so it must not replace the merge base in `imported`.
        imported = entry.imported if record.exported_from else incoming
        self.plan.update_entry(entry, entry._replace(content=merged, imported=None if imported == merged else imported))
        self.plan.unchanged_count += merged == entry.content

    def _handle_missing_entry(self, entry: Entry, file_keys: set[int]) -> None:
        is_section = entry.imported_content.is_section
        missing = entry.questions if is_section else self._find_missing_questions(entry.content, file_keys)
        remainder = entry._replace(content=entry.content._replace(questions=missing))
        if not self.replace and missing:
            self.plan.update_entry(entry, remainder)
            self.plan.missing.append(remainder)
        elif entry.imported and not (self.overwrite or entry.is_section):
            conflict = f"{format_entry_label(entry)} is no longer in the file, but an admin edited it, so it stays"
            self.plan.conflicts.append(conflict)
        else:
            self.plan.update_entry(entry, entry._replace(deleted=True, imported=None))

    def _find_missing_questions(self, content: EntryContent, file_keys: set[int]) -> tuple[str, ...]:
        return tuple(question for question in content.questions if self.get_key(question) not in file_keys)


def _restore_taught_questions(restored: Entry, removed: Entry) -> Entry:
    """A removed section has no merge base. Its imported questions are its heading path and the path's end."""
    taught = [text for text in removed.questions if not removed.title.endswith(text)]
    questions = tuple(dict.fromkeys((*restored.questions, *taught)))
    return restored.with_edit(restored.content._replace(questions=questions, counter_examples=removed.counter_examples))


def _describe_conflict(entry: Entry, merged: EntryContent, incoming: EntryContent) -> str | None:
    if entry.deleted:
        return "was deleted by an admin, and stays deleted"
    if merged.answer != incoming.answer:
        edited_answer, file_answer = format_excerpt(merged.answer), format_excerpt(incoming.answer)
        return f"keeps its edited answer {edited_answer}; the file has {file_answer}"
    if merged.enabled != incoming.enabled:
        return f"stays {'enabled' if merged.enabled else 'disabled'}, as an admin set it"
    if removed := set(incoming.questions) - set(merged.questions):
        return f"stays without {format_excerpt(min(removed))}, which an admin removed"
    return None
