"""Provenance: each source's files, declared paraphrases, and titles that quote an asker."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select
from sqlalchemy.dialects import postgresql, sqlite

from askwell.engine.database.connection import Database
from askwell.engine.database.tables.base import Base
from askwell.engine.database.tables.knowledge import AskerTitleRow, EntryRow, ParaphraseRow, SourceFileRow
from askwell.engine.knowledge.models import MANUAL_SOURCE, AskerPhrasing, hash_text
from askwell.engine.knowledge.repository import iter_batches
from askwell.engine.text.validation import replace_invalid_characters


def format_path(path: Path) -> str:
    return replace_invalid_characters(str(path))


def load_source_roots(connection: Connection) -> dict[str, str]:
    """Map each imported file or directory path to its source."""
    rows = connection.execute(select(SourceFileRow.root, SourceFileRow.source).distinct())
    return {root: source for root, source in rows if source}


def load_pathless_sources(connection: Connection) -> set[str]:
    """Return the sources that came from a chat upload, a knowledge export, or a database of format 0003."""
    names = set(connection.scalars(select(EntryRow.source).distinct()))
    return names - {MANUAL_SOURCE, *load_source_roots(connection).values()}


def record_source_files(connection: Connection, root: Path, paths: Iterable[Path], source: str | None) -> None:
    connection.execute(delete(SourceFileRow).where(SourceFileRow.root == format_path(root)))
    rows = [{"path": path, "root": format_path(root), "source": source} for path in set(map(format_path, paths))]
    connection.execute(insert(SourceFileRow), rows)


def is_source_file(connection: Connection, path: Path) -> bool:
    """Whether the absolute `path` was imported. A source with no recorded path is matched by its name."""
    if connection.scalar(select(SourceFileRow.path).where(SourceFileRow.path == format_path(path)).limit(1)):
        return True
    return not load_pathless_sources(connection).isdisjoint([path.stem, path.parent.name])


def record_paraphrases(connection: Connection, groups: Iterable[Sequence[str]]) -> None:
    """Record that the questions in each group are paraphrases. Groups with the same first question are merged."""
    hashed_groups = ([hash_text(text) for text in group] for group in groups)
    rows = [{"group_hash": hashes[0], "text_hash": text_hash} for hashes in hashed_groups for text_hash in hashes]
    _insert_missing_rows(connection, ParaphraseRow, rows)


def record_imported_paraphrases(database: Database, groups: Sequence[Sequence[str]]) -> None:
    """The rows are valid whether or not the import completes, so they need not share its transaction."""
    with database.write() as connection:
        for batch in iter_batches(groups):
            record_paraphrases(connection, batch)
            database.yield_write_lock(connection)


def find_declared_paraphrases(connection: Connection, question: str, candidates: Iterable[str]) -> set[str]:
    groups = select(ParaphraseRow.group_hash).where(ParaphraseRow.text_hash == hash_text(question)).correlate(None)
    hashes = set(connection.scalars(select(ParaphraseRow.text_hash).where(ParaphraseRow.group_hash.in_(groups))))
    return {text for text in candidates if hash_text(text) in hashes}


def record_asker_titles(connection: Connection, titles: Iterable[AskerPhrasing]) -> None:
    rows = [{"asker": asker, "text_hash": hash_text(text), "text": text} for text, asker in titles]
    _insert_missing_rows(connection, AskerTitleRow, rows)


def _insert_missing_rows(connection: Connection, table: type[Base], rows: Sequence[Mapping[str, object]]) -> None:
    if rows:
        statement = sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
        connection.execute(statement.on_conflict_do_nothing(), rows)
