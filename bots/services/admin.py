"""Reading and changing the knowledge, for the command line, the chat, the console and the Python API."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Self, TypedDict, Unpack

from askwell.engine.database.connection import Database
from askwell.engine.errors import ConflictError, InputFileError, ValidationError
from askwell.engine.importer.sites import repository as site_repository
from askwell.engine.importer.sites.models import Site, SyncResult
from askwell.engine.knowledge import editing, history, repository, synonyms
from askwell.engine.knowledge.changeset import ChangeResult
from askwell.engine.knowledge.editing import EditResult
from askwell.engine.knowledge.history import ChangeRecord, UndoResult
from askwell.engine.knowledge.models import Entry, EntryContent, clean_text
from askwell.engine.progress import ProgressCallback, ignore_progress

if TYPE_CHECKING:
    from askwell.bots.services.sync import SyncService
    from askwell.engine.importer.formats import Format
    from askwell.engine.importer.report import ImportReport
    from askwell.engine.importer.results import ColumnSelection

_UNSAFE_FILE_NAME_CHARACTER = re.compile(r'[\x00-\x1f/\\:*?"<>|]')
_MAX_FILE_NAME_LENGTH = 80  # at three bytes a character, within a file system's 255


class ImportOptions(TypedDict, total=False):
    dry_run: bool
    replace: bool
    overwrite: bool
    source: str | None
    file_format: Format | None
    columns: ColumnSelection | None
    base_url: str | None
    progress: ProgressCallback


class EntryChanges(TypedDict, total=False):
    answer: str | None
    title: str | None
    add_questions: Sequence[str]
    add_counter_examples: Sequence[str]
    remove: Sequence[str]
    enabled: bool | None


class _Origin(TypedDict):
    author: str
    idempotency_key: str | None


@dataclass(frozen=True)
class AdminService:
    """Each change is recorded under `author`. A second change with the same `idempotency_key` raises ConflictError."""

    database: Database
    temporary_directory: Path
    author: str
    idempotency_key: str | None = None
    allow_private_urls: bool = False
    is_operator: bool = False

    def with_author(self, author: str, idempotency_key: str | None = None) -> Self:
        return replace(self, author=author, idempotency_key=idempotency_key)

    def as_operator(self) -> Self:
        """For the command line: the URLs that it imports may reach any address, in later syncs too."""
        return replace(self, is_operator=True)

    def import_files(self, paths: Sequence[Path | str], **options: Unpack[ImportOptions]) -> ImportReport:
        """`paths` are files, directories and http(s) URLs."""
        from askwell.engine.importer.importer import import_files  # loads every reader
        from askwell.engine.importer.sites.urls import is_url

        if urls := list(filter(is_url, paths)):
            return self._sync.import_urls(urls, [str(path) for path in paths if not is_url(path)], **options)
        if (source := clean_text(options.get("source") or "")) and source in [
            site.source for site in self.list_sites()
        ]:
            raise ConflictError(f"{source} is a URL source, whose next sync would remove a file's entries.")
        return import_files(self.database, paths, **self._origin, **options)

    def sync_sites(
        self, sources: Sequence[str] = (), *, dry_run: bool = False, progress: ProgressCallback = ignore_progress
    ) -> list[SyncResult]:
        """Read `sources`, by default every URL source, again. A site's failure is a result, not an exception."""
        return self._sync.sync_sites(sources, dry_run=dry_run, progress=progress)

    def stop_syncing(self, source: str) -> None:
        self._sync.stop_syncing(source)

    def list_sites(self) -> list[Site]:
        with self.database.read() as connection:
            return site_repository.list_sites(connection)

    def import_upload(self, name: str, content: bytes, **options: Unpack[ImportOptions]) -> ImportReport:
        """`name` is untrusted. It becomes the entries' source, but is never used as a path."""
        from askwell.engine.importer.importer import import_files

        name = _UNSAFE_FILE_NAME_CHARACTER.sub("_", name)[-_MAX_FILE_NAME_LENGTH:].lstrip(".") or "upload"
        with TemporaryDirectory(dir=self.temporary_directory) as directory:
            path = Path(directory, name)
            path.write_bytes(content)
            try:
                return import_files(self.database, [path], uploaded=True, **self._origin, **options)
            except ValidationError as error:
                raise InputFileError(str(error).replace(str(path), name)) from None

    def teach_answer(self, question: str, answer: str, asker_phrasing: tuple[str, str] | None = None) -> EditResult:
        return editing.upsert_entry(self.database, question, answer, asker_phrasing=asker_phrasing, **self._origin)

    def update_answer(self, entry_id: int, answer: str) -> EditResult:
        return editing.update_answer(self.database, entry_id, answer, **self._origin)

    def update_entry(self, entry_id: int, **changes: Unpack[EntryChanges]) -> EditResult:
        return editing.update_entry(self.database, entry_id, **self._origin, **changes)

    def add_question(self, entry_id: int, question: str, asker: str | None = None) -> EditResult:
        return editing.add_question(self.database, entry_id, question, asker=asker, **self._origin)

    def create_entry(self, content: EntryContent) -> EditResult:
        return editing.create_entry(self.database, content, **self._origin)

    def replace_content(
        self, entry_id: int, content: EntryContent, expected_version: str, removed_phrasings: Collection[str] = ()
    ) -> EditResult | None:
        """Raise StaleVersionError if the entry no longer has `expected_version`."""
        return editing.replace_content(
            self.database,
            entry_id,
            content,
            expected_version=expected_version,
            removed_phrasings=removed_phrasings,
            **self._origin,
        )

    def delete_entry(self, entry_id: int, expected_version: str | None = None) -> EditResult:
        return editing.delete_entry(self.database, entry_id, expected_version=expected_version, **self._origin)

    def remove_words(self, words: Sequence[str]) -> ChangeResult:
        return synonyms.remove_words(self.database, words, **self._origin)

    def undo_change(self, change_id: int | None = None) -> UndoResult:
        return history.undo_change(self.database, change_id=change_id, **self._origin)

    def find_applied_change(self) -> ChangeRecord | None:
        """The change that was already made with `idempotency_key`."""
        with self.database.read() as connection:
            return history.find_change_by_key(connection, self.idempotency_key) if self.idempotency_key else None

    def get_entry(self, entry_id: int) -> Entry:
        with self.database.read() as connection:
            return repository.require_entry(connection, entry_id)

    def iter_entries(self, source: str | None = None) -> Iterator[Entry]:
        with self.database.read() as connection:
            yield from repository.list_entries(connection, source)

    def search_entries(self, text: str, limit: int = 20) -> list[Entry]:
        with self.database.read() as connection:
            return repository.search_entries(connection, text, limit).entries

    def count_entries_by_source(self) -> dict[str, int]:
        with self.database.read() as connection:
            return repository.count_entries_by_source(connection)

    def list_synonym_groups(self) -> list[list[str]]:
        with self.database.read() as connection:
            return synonyms.list_synonym_groups(connection)

    def list_changes(self, limit: int = 20) -> list[ChangeRecord]:
        with self.database.read() as connection:
            return history.list_recent_changes(connection, limit)

    @property
    def _sync(self) -> SyncService:
        from askwell.bots.services.sync import SyncService  # loads the HTTP client

        return SyncService(self)

    @property
    def _origin(self) -> _Origin:
        return {"author": self.author, "idempotency_key": self.idempotency_key}
