"""Planning the edits that resolve unanswered log rows, for the to-do sheet and for the console."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from askwell.engine.conversations.queries import FOLLOW_UP_SEPARATOR
from askwell.engine.errors import ValidationError
from askwell.engine.importer.plan import ImportPlan
from askwell.engine.importer.queries import UnansweredRow
from askwell.engine.knowledge.models import MANUAL_SOURCE, AskerPhrasing, Entry, EntryContent, hash_question
from askwell.engine.knowledge.repository import find_entries_by_question, get_entry
from askwell.engine.text.formatting import format_excerpt


class Resolution(NamedTuple):
    """An admin's decision on a group of questions. Without `answer` or `entry_id`, the group is ignored."""

    question: str = ""  # the title of a new entry, and the replacement for each follow-up
    answer: str = ""
    entry_id: int | None = None


class ResolutionPlanner:
    def __init__(self, connection: Connection, plan: ImportPlan, log_rows: Iterable[UnansweredRow]) -> None:
        self.connection = connection
        self.plan = plan
        self.keys_by_log_id: dict[int, int] = {}
        self.unresolved_by_key: defaultdict[int, list[UnansweredRow]] = defaultdict(list)
        for log_row in log_rows:
            key = self.keys_by_log_id[log_row.log_id] = hash_question(log_row.question)
            self.unresolved_by_key[key].append(log_row)
        self.entries: dict[int, Entry] = {}  # by id, with the edits planned so far
        self.new_ids_by_answer: dict[str, int] = {}
        self.new_ids_by_key: dict[int, int] = {}

    def resolve_rows(self, log_ids: Iterable[int], resolution: Resolution) -> list[str]:
        """Resolve these rows and all with the same normalized question. Return the conflicts with other entries.

        After a `ValidationError`, the plan is unchanged.
        """
        all_keys = dict.fromkeys(self.keys_by_log_id[log_id] for log_id in log_ids)
        keys, conflicts = [key for key in all_keys if key in self.unresolved_by_key], []
        if (resolution.entry_id is not None or resolution.answer) and FOLLOW_UP_SEPARATOR in resolution.question:
            raise ValidationError("its question is a follow-up (rewrite that cell as one complete question)")
        if resolution.entry_id is not None:
            if not keys:
                raise ValidationError("its questions are no longer on the to-do list")
            conflicts = self._add_phrasings(self._require_entry(resolution.entry_id), keys, resolution)
        elif resolution.answer:
            conflicts = self._add_phrasings(self._get_or_create_entry(resolution), keys, resolution)
        self.plan.resolved_log_ids.update(log_row.log_id for key in keys for log_row in self.unresolved_by_key.pop(key))
        return conflicts

    def flush_entries(self) -> None:
        """Move the edited entries into the plan."""
        self.plan.created = [self.entries.pop(entry.id, entry) for entry in self.plan.created]
        for entry_id, entry in self.entries.items():
            update = self.plan.updates.get(entry_id)
            before = update[0] if update else get_entry(self.connection, entry_id)
            self.plan.update_entry(before or entry, entry)

    def _add_phrasings(self, entry: Entry, keys: Sequence[int], resolution: Resolution) -> list[str]:
        phrasings, conflicts, added_keys = [], [], set(keys)
        for _, question, qualified_user_id, _ in (self.unresolved_by_key[key][0] for key in keys):
            if FOLLOW_UP_SEPARATOR in question:
                question = resolution.question  # the complete question replaces a follow-up
                if hash_question(question) in added_keys:
                    continue
                added_keys.add(hash_question(question))
            if other_id := next((other.id for other in self._find_entries(question) if other.id != entry.id), None):
                conflicts.append(f"{format_excerpt(question)} is still answered by #{other_id}")
            else:
                phrasings.append(AskerPhrasing(question, qualified_user_id))
        self.entries[entry.id] = entry.with_asker_phrasings(phrasings)
        return conflicts

    def _require_entry(self, entry_id: int) -> Entry:
        update = self.plan.updates.get(entry_id)
        entry = self.entries.get(entry_id) or (update[1] if update else get_entry(self.connection, entry_id))
        if entry is None or not entry.is_active:
            raise ValidationError(f"there is no enabled entry #{entry_id}")
        return entry

    def _find_entries(self, question: str) -> list[Entry]:
        if entry_id := self.new_ids_by_key.get(hash_question(question)):
            return [self.entries[entry_id]]
        return [entry for entry in find_entries_by_question(self.connection, question) if entry.is_active]

    def _get_or_create_entry(self, resolution: Resolution) -> Entry:
        """Return the entry for `resolution.answer`. The answer to an existing question never changes."""
        if entries := self._find_entries(resolution.question):
            if match := next((entry for entry in entries if entry.content.answer == resolution.answer), None):
                return self._require_entry(match.id)
            raise ValidationError(f"#{entries[0].id} has this question, and a to-do sheet only adds (edit that entry)")
        if entry_id := self.new_ids_by_answer.get(resolution.answer):
            entry = self.entries[entry_id]
            entry = entry._replace(
                content=entry.content._replace(questions=(*entry.content.questions, resolution.question))
            )
        else:
            entry = self.plan.create_entry(MANUAL_SOURCE, EntryContent(resolution.answer, (resolution.question,)))
        key = hash_question(resolution.question)
        user_ids = {log_row.qualified_user_id for log_row in self.unresolved_by_key.get(key, ())}
        if len(user_ids) == 1:
            self.plan.asker_titles.append(AskerPhrasing(resolution.question, user_ids.pop()))
        self.entries[entry.id] = entry
        self.new_ids_by_answer[resolution.answer] = self.new_ids_by_key[key] = entry.id
        return entry
