"""The changes that an import will apply."""

from dataclasses import dataclass, field

from askwell.engine.knowledge.changeset import Changeset, EntryUpdate
from askwell.engine.knowledge.models import AskerPhrasing, Entry, EntryContent
from askwell.engine.knowledge.provenance import record_asker_titles
from askwell.engine.knowledge.repository import MAX_ID


@dataclass
class ImportPlan:
    last_id: int
    created: list[Entry] = field(default_factory=list)
    updates: dict[int, EntryUpdate] = field(default_factory=dict)
    unchanged_count: int = 0
    missing: list[Entry] = field(default_factory=list)  # absent from their file, but not removed
    conflicts: list[str] = field(default_factory=list)
    synonyms: dict[str, str | None] = field(default_factory=dict)
    resolved_log_ids: set[int] = field(default_factory=set)
    asker_titles: list[AskerPhrasing] = field(default_factory=list)  # new titles that only one user asked

    def create_entry(self, source: str, content: EntryContent, preferred_id: int = 0) -> Entry:
        self.last_id = preferred_id if self.last_id < preferred_id <= MAX_ID // 2 else self.last_id + 1
        self.created.append(Entry(self.last_id, source, content))
        return self.created[-1]

    def update_entry(self, before: Entry, after: Entry) -> None:
        if before != after:
            self.updates[before.id] = (before, after)

    def apply_to(self, changeset: Changeset) -> None:
        changeset.update_entries(self.updates.values())
        changeset.create_entries(self.created)
        changeset.set_synonyms(self.synonyms)
        changeset.mark_resolved(self.resolved_log_ids)
        record_asker_titles(changeset.connection, self.asker_titles)

    @property
    def added(self) -> list[Entry]:
        return self.created + [after for before, after in self.updates.values() if before.deleted > after.deleted]

    @property
    def removed(self) -> list[Entry]:
        return [before for before, after in self.updates.values() if before.deleted < after.deleted]

    @property
    def changed(self) -> list[EntryUpdate]:
        return [
            (before, after)
            for before, after in self.updates.values()
            if not (before.deleted or after.deleted) and before._replace(imported=after.imported) != after
        ]

    @property
    def is_empty(self) -> bool:
        return not (self.created or self.updates or self.synonyms or self.resolved_log_ids)
