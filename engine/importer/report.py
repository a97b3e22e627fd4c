"""The result of an import, and its plain-text rendering for a terminal or a chat."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from askwell.engine.importer.columns import format_ranges
from askwell.engine.importer.plan import ImportPlan
from askwell.engine.importer.results import ParseResult
from askwell.engine.importer.review import Review
from askwell.engine.knowledge.changeset import EntryUpdate
from askwell.engine.knowledge.models import MANUAL_SOURCE, Entry, format_entry_label
from askwell.engine.text.formatting import format_count, format_excerpt


@dataclass(frozen=True, kw_only=True)
class ImportReport:
    """What an import changed, or would change if `dry_run` is set. `files`, `plan` and `review` are internal."""

    change_id: int | None  # None for a dry run, and if nothing changed
    dry_run: bool
    added_count: int
    updated_count: int
    removed_count: int
    unchanged_count: int
    skipped_count: int  # input rows, lines or items; the other counts are entries
    warnings: tuple[str, ...]  # problems in the input files, then conflicts with admin edits
    missing: tuple[Entry, ...] = field(repr=False)  # entries that were kept, with the questions their file now lacks
    files: Sequence[ParseResult] = field(repr=False)
    plan: ImportPlan = field(repr=False)
    review: Review = field(repr=False)

    @classmethod
    def from_plan(
        cls, plan: ImportPlan, files: Sequence[ParseResult], review: Review, change_id: int | None, *, dry_run: bool
    ) -> Self:
        return cls(
            change_id=change_id,
            dry_run=dry_run,
            added_count=len(plan.added),
            updated_count=len(plan.changed),
            removed_count=len(plan.removed),
            unchanged_count=plan.unchanged_count,
            skipped_count=sum(file.skipped_count for file in files),
            warnings=(*(f"{file.name}: {text}" for file in files for text in _format_warnings(file)), *plan.conflicts),
            missing=tuple(plan.missing),
            files=files,
            plan=plan,
            review=review,
        )

    def format_lines(self, limit: int | None = 5) -> list[str]:
        """Render the report, truncating each list to `limit` items."""
        plan, review = self.plan, self.review

        def format_list[T](heading: str, items: Sequence[T], format_item: Callable[[T], str] = str) -> Iterator[str]:
            if items:
                yield f"{heading}: {len(items):,}"
                yield from (f"  {format_item(item)}" for item in items[:limit])
            if limit is not None and len(items) > limit:
                yield f"  and {len(items) - limit:,} more"

        outcome = "Nothing new" if self.change_id is None else f"Imported as change {self.change_id}"
        return [
            *_format_files(self.files, limit),
            *format_list("Added", plan.added, format_entry_label),
            *format_list("Changed", plan.changed, _format_update),
            *format_list("Removed", plan.removed, format_entry_label),
            *format_list("No longer in the file, and kept (--replace removes them)", plan.missing, _format_missing),
            *format_list("Conflicts, where what an admin chose was kept", plan.conflicts),
            *format_list("Questions with more than one answer, all kept", review.ambiguous_questions),
            *format_list("Past questions whose confirmed answer changed", review.changed_confirmations),
            *(
                f"The source {format_excerpt(source)} has {format_count(count, 'question')} of these too. "
                "If this is a new version of it, undo, then import with --source and that name."
                for source, count in review.overlap_by_source.most_common(limit)
                if source != MANUAL_SOURCE
            ),
            f"{'Dry run, nothing was saved' if self.dry_run else outcome}: {format_summary(plan)}.",
        ]


def format_summary(plan: ImportPlan) -> str:
    added, resolved_count = plan.added, len(plan.resolved_log_ids)
    questions = format_count(sum(len(entry.content.questions) for entry in added), "question")
    parts = [
        f"{format_count(len(added), 'entry', 'entries')} added" + (f" with {questions}" if added else ""),
        f"{len(plan.changed):,} changed",
        f"{len(plan.removed):,} removed",
        f"{plan.unchanged_count:,} unchanged" if plan.unchanged_count else "",
        f"{format_count(len(plan.synonyms), 'word')} learned" if plan.synonyms else "",
        f"{format_count(resolved_count, 'unanswered question')} resolved" if resolved_count else "",
    ]
    return ", ".join(filter(None, parts))


def _format_files(files: Sequence[ParseResult], limit: int | None) -> Iterator[str]:
    """Of many files, list those with warnings or without entries, and total what the others did not carry over."""
    shown = files
    if limit is not None and len(files) > limit * 4:
        shown = [file for file in files if file.warnings or file.guessed_encoding or not file.has_knowledge]
        shown = sorted(shown, key=lambda file: not file.warnings)[: limit * 4]
    for file in shown:
        yield from _format_file(file, limit)
    if len(shown) < len(files):
        shown_ids, ignored_counts = set(map(id, shown)), Counter[str]()
        for file in files:
            ignored_counts.update(() if id(file) in shown_ids else file.ignored_counts)
        yield f"{len(files) - len(shown):,}{' more' if shown else ''} files (--verbose lists each)"
        yield from _format_ignored(dict(ignored_counts.most_common()), limit)


def _format_file(file: ParseResult, limit: int | None) -> Iterator[str]:
    first_layout, *other_layouts = dict.fromkeys(file.layouts or [""])
    yield f"{file.name}{f' (source {format_excerpt(file.source)})' if file.records else ''}: {first_layout}"
    yield from (f"  {line}" for line in (*other_layouts, *_format_warnings(file, limit and limit * 20)))
    yield from _format_ignored(file.ignored_counts, limit)


def _format_ignored(counts: Mapping[str, int], limit: int | None) -> Iterator[str]:
    ignored = [name + (f" ({count:,})" if count > 1 else "") for name, count in counts.items() if count]
    if ignored:
        shown = ignored[: limit and limit * 4]
        yield f"  Not carried over: {', '.join(shown)}{', …' if len(shown) < len(ignored) else ''}"


def _format_warnings(file: ParseResult, max_range_count: int | None = None) -> Iterator[str]:
    if file.guessed_encoding:
        yield f"Read as {file.guessed_encoding}. If the text looks wrong, undo, and save the file as UTF-8."
    for (text, unit), numbers in file.warnings.items():
        ranges = format_ranges(numbers)
        shown = ranges[:max_range_count]
        suffix = f", … ({len(numbers):,} in all)" if len(shown) < len(ranges) else ""
        yield f"{text}: {unit}{'s' if len(numbers) > 1 else ''} {', '.join(shown)}{suffix}"


def _format_update(update: EntryUpdate) -> str:
    before, after = update
    differences = {
        "answer": before.content.answer != after.content.answer,
        "source URL": before.source_url != after.source_url,
        "section flag": before.is_section != after.is_section and before.answer == after.answer,
        "questions": before.content.questions != after.content.questions,
        "counter-examples": before.content.counter_examples != after.content.counter_examples,
        "askers' phrasings": before.asker_phrasings != after.asker_phrasings,
        "enabled" if after.content.enabled else "disabled": before.content.enabled != after.content.enabled,
    }
    return f"{format_entry_label(after)}: {', '.join(name for name, differs in differences.items() if differs)}"


def _format_missing(entry: Entry) -> str:
    other_count = len(entry.content.questions) - 1
    return format_entry_label(entry) + (f" and {format_count(other_count, 'more question')}" if other_count else "")
