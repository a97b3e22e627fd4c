"""The entry point of an import: load the files, plan the changes, and apply them as one changeset."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from askwell.engine.database.connection import Database
from askwell.engine.importer.formats import Format
from askwell.engine.importer.loader import load_files
from askwell.engine.importer.plan import ImportPlan
from askwell.engine.importer.planner import MergeOptions, plan_entries
from askwell.engine.importer.report import ImportReport, format_summary
from askwell.engine.importer.results import ColumnSelection, ParseResult, Record
from askwell.engine.importer.review import review_plan
from askwell.engine.importer.sources import assign_sources, record_source_paths
from askwell.engine.importer.unanswered import plan_todo_rows
from askwell.engine.knowledge.provenance import record_imported_paraphrases
from askwell.engine.knowledge.synonyms import compute_synonym_updates
from askwell.engine.knowledge.transactions import lock_knowledge, write_batched_change
from askwell.engine.progress import ProgressCallback, ignore_progress


def import_files(
    database: Database,
    paths: str | Path | Sequence[str | Path],
    *,
    author: str,
    dry_run: bool = False,
    replace: bool = False,
    overwrite: bool = False,
    source: str | None = None,
    file_format: Format | None = None,
    columns: ColumnSelection | None = None,
    base_url: str | None = None,
    uploaded: bool = False,
    idempotency_key: str | None = None,
    progress: ProgressCallback = ignore_progress,
) -> ImportReport:
    """Add and update entries from the files and directories in `paths`, atomically.

    `replace` also removes entries that are no longer in the files, and `overwrite` discards conflicting admin edits.
    An `uploaded` file has a temporary path, so only its name identifies its source.
    `base_url` is where the directory, or a single file's directory, is published. Links resolve against it.
    """
    input_paths = [Path(paths)] if isinstance(paths, str | Path) else list(map(Path, paths))
    files = load_files(input_paths, source, file_format, columns or ColumnSelection(), progress, base_url)
    progress("Saving", 0, 1)
    report = _import_results(
        database,
        files,
        MergeOptions(replace, overwrite),
        author,
        idempotency_key,
        dry_run=dry_run,
        has_paths=not uploaded,
        has_source_name=bool(source),
    )
    progress("Saving", 1, 1)
    return report


def import_pages(
    database: Database,
    pages: Sequence[ParseResult],
    *,
    source: str,
    author: str,
    dry_run: bool = False,
    replace: bool = False,
    overwrite: bool = False,
    retained_urls: Collection[str] = (),
    idempotency_key: str | None = None,
) -> ImportReport:
    """Add and update the entries of `source` from already parsed `pages`, atomically.

    Entries of the pages in `retained_urls` (URLs without a fragment) stay as they are, even with `replace`.
    """
    files = [dataclasses.replace(page, source=source) for page in pages] or [ParseResult(source, source)]
    options = MergeOptions(replace, overwrite, frozenset(retained_urls), required_source=source)
    return _import_results(database, files, options, author, idempotency_key, dry_run=dry_run)


def _import_results(
    database: Database,
    files: Sequence[ParseResult],
    options: MergeOptions,
    author: str,
    idempotency_key: str | None,
    *,
    dry_run: bool,
    has_paths: bool = False,
    has_source_name: bool = True,
) -> ImportReport:
    with nullcontext() if dry_run else lock_knowledge(database):
        with database.read() as connection:
            if has_paths and not has_source_name:
                assign_sources(connection, files)
            plan = plan_entries(connection, files, options)
            plan_todo_rows(connection, plan, files)
            plan.synonyms = compute_synonym_updates(connection, [file.synonyms for file in files])
            review = review_plan(connection, plan, files)
        change_id = None
        if not dry_run:
            record_imported_paraphrases(
                database, [group for file in files for group in _iter_paraphrases(file.records)]
            )
            if has_paths:
                record_source_paths(database, files)
            change_id = None if plan.is_empty else _apply_plan(database, plan, files, author, idempotency_key)
    return ImportReport.from_plan(plan, files, review, change_id, dry_run=dry_run)


def _apply_plan(
    database: Database, plan: ImportPlan, files: Sequence[ParseResult], author: str, idempotency_key: str | None
) -> int:
    names = files[0].name + (f" and {len(files) - 1} more" if len(files) > 1 else "")
    summary = f"Imported {names}: {format_summary(plan)}"
    with write_batched_change(database, author, summary, idempotency_key=idempotency_key) as changeset:
        plan.apply_to(changeset)
    return changeset.change_id


def _iter_paraphrases(records: Sequence[Record]) -> Iterator[Sequence[str]]:
    """Yield each group of questions that share a row or an id. An export's ids only repeat Askwell's own grouping."""
    questions_by_id: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for content, key, exported_from in records:
        if key and not exported_from:
            questions_by_id[key, content.answer] += content.questions
        elif len(content.questions) > 1 and not exported_from:
            yield content.questions
    yield from (questions for questions in questions_by_id.values() if len(questions) > 1)
