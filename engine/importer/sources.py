"""Source names of imported files. Each path is a separate source, unless --source is set."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, count
from pathlib import Path

from sqlalchemy import Connection

from askwell.engine.database.connection import Database
from askwell.engine.database.tables.knowledge import EntryRow
from askwell.engine.errors import ConflictError
from askwell.engine.importer.results import ParseResult
from askwell.engine.knowledge import provenance
from askwell.engine.knowledge.models import MANUAL_SOURCE, clean_text
from askwell.engine.knowledge.repository import iter_entries
from askwell.engine.text.formatting import format_excerpt


def assign_sources(connection: Connection, files: Sequence[ParseResult]) -> None:
    """Replace each file's default `source` with the name recorded for its root, or with an unused name."""
    source_by_root = provenance.load_source_roots(connection)
    pathless_sources = provenance.load_pathless_sources(connection)
    for root, group in _group_by_root(files).items():
        if not _get_file_source(group):
            continue
        source = source_by_root.get(provenance.format_path(root))
        if source is None:
            source = group[0].source
            used_names = {MANUAL_SOURCE, *source_by_root.values()}
            if source in used_names:
                source = _find_unused_name(root, source, used_names | pathless_sources)
            elif source in pathless_sources:
                _require_new_version(connection, root, source, group)
            source_by_root[provenance.format_path(root)] = source
        for file in group:
            file.source = source


def record_source_paths(database: Database, files: Sequence[ParseResult]) -> None:
    with database.write() as connection:
        for root, group in _group_by_root(files).items():
            provenance.record_source_files(connection, root, [file.path for file in group], _get_file_source(group))


def _group_by_root(files: Sequence[ParseResult]) -> dict[Path, list[ParseResult]]:
    """Group the files that have records or synonyms by `root`. A to-do sheet has neither."""
    groups: defaultdict[Path, list[ParseResult]] = defaultdict(list)
    for file in files:
        if file.records or file.synonyms:
            groups[file.root].append(file)
    return groups


def _get_file_source(files: Sequence[ParseResult]) -> str | None:
    """Return None for word lists, and for a knowledge export, whose rows specify their own sources."""
    return next((file.source for file in files for record in file.records if not record.exported_from), None)


def _find_unused_name(root: Path, name: str, used_names: Collection[str]) -> str:
    qualified_names = (clean_text(f"{root.parent.name}/{suffix}") for suffix in (name, root.name))
    candidates = chain(qualified_names, (f"{name}-{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in used_names)


def _require_new_version(connection: Connection, root: Path, source: str, files: Sequence[ParseResult]) -> None:
    """Raise unless `files` and `source`, which has no recorded path, share half of the smaller set of answers."""
    answers = {record.content.answer for file in files for record in file.records if not record.exported_from}
    entries = iter_entries(connection, (EntryRow.source == source) & ~EntryRow.deleted)
    stored_answers = {entry.imported_content.answer for entry in entries}
    if 2 * len(answers & stored_answers) < min(len(answers), len(stored_answers)):
        name = format_excerpt(source)
        raise ConflictError(
            f"Cannot tell whether {root} is a new version of the source {name}: most of its answers differ. "
            f"To update that source, pass --source {name}. To add another, pass --source with a new name."
        )
