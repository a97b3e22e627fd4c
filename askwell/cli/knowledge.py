"""Commands that import, list and edit the knowledge."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from askwell.cli.context import open_askwell, print_text
from askwell.cli.progress import show_progress
from askwell.engine.errors import ValidationError
from askwell.engine.importer.formats import Format
from askwell.engine.text.formatting import format_excerpt

if TYPE_CHECKING:
    from askwell.bots.services.admin import AdminService
    from askwell.engine.knowledge.editing import EditResult
    from askwell.engine.knowledge.models import Entry

app = typer.Typer()

AUTHOR = "terminal"
PANEL = "Knowledge"

EntryId = Annotated[str, Argument(metavar="ID", help="The entry's id, such as 12.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would change, and save nothing.")]
NoTrain = Annotated[bool, Option("--no-train", help="Leave indexing and training for later.")]
Verbose = Annotated[bool, Option("--verbose", help="List every entry, not just the first few.")]


@app.command("import", rich_help_panel=PANEL)
def import_files(
    paths: Annotated[
        list[str],
        Argument(metavar="PATH_OR_URL...", help="Sites, directories or files: CSV, Excel, Markdown, PDF and more."),
    ],
    dry_run: DryRun = False,
    replace: Annotated[bool, Option("--replace", help="Remove entries that are no longer in the file.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Overwrite admins' edits to the file's entries.")] = False,
    source: Annotated[str | None, Option(help="The source's name. By default, one for each path.")] = None,
    file_format: Annotated[Format | None, Option("--format", help="By default, from the file's extension.")] = None,
    question_column: Annotated[list[str] | None, Option(help="Its name or number. May be repeated.")] = None,
    answer_column: Annotated[str | None, Option(help="Its name or number.")] = None,
    no_header: Annotated[bool, Option("--no-header", help="The first row is data, not a header.")] = False,
    base_url: Annotated[str | None, Option(help="The URL where the files are published, for links.")] = None,
    no_train: NoTrain = False,
    verbose: Verbose = False,
) -> None:
    """Add or update entries from files or web sites, then index and train."""
    from askwell.engine.importer.results import ColumnSelection

    gc.set_threshold(100_000)  # a large file is millions of small objects, none of them garbage
    with open_askwell() as askwell:
        with show_progress() as progress:
            report = (
                askwell.admin.with_author(AUTHOR)
                .as_operator()
                .import_files(
                    paths,
                    dry_run=dry_run,
                    replace=replace,
                    overwrite=overwrite,
                    source=source,
                    file_format=file_format,
                    columns=ColumnSelection(tuple(question_column or ()), answer_column, no_header),
                    base_url=base_url,
                    progress=progress,
                )
            )
        print_text("\n".join(report.format_lines(None) if verbose else report.format_lines()))
        del report  # it references the file's content, and training needs the memory
        if not (dry_run or no_train):
            with show_progress() as progress:
                askwell.train(progress)


@app.command("list", rich_help_panel=PANEL)
def list_entries(
    source: Annotated[str | None, Option(help="Only this source's entries.")] = None,
    limit: Annotated[int | None, Option(min=1, max=10**9, help="At most this many.")] = None,
    sources: Annotated[bool, Option("--sources", help="List the sources instead, with sizes and sync state.")] = False,
) -> None:
    """List the entries."""
    with _open_admin() as admin:
        if sources:
            _print_lines(_format_sources(admin), "There is no knowledge yet.")
        else:
            hint = f"The source {source} has no entries." if source else "No entries yet. Run `askwell import FILE`."
            _print_lines(map(_format_entry, islice(admin.iter_entries(source), limit)), hint)


@app.command(rich_help_panel=PANEL)
def search(
    words: Annotated[list[str], Argument(help="Words that must all be in the entry's questions or answer.")],
    limit: Annotated[int, Option(min=1, max=10**9, help="At most this many.")] = 20,
) -> None:
    """Find entries by the words in them."""
    with _open_admin() as admin:
        _print_lines(map(_format_entry, admin.search_entries(" ".join(words), limit)), "No entry has those words.")


@app.command(rich_help_panel=PANEL)
def show(entry_id: EntryId) -> None:
    """Show one entry in full."""
    with _open_admin() as admin:
        entry = admin.get_entry(_parse_entry_id(entry_id))
    print_text(f"#{entry.id}, from {entry.source}{'' if entry.enabled else ', disabled'}")
    for heading, texts in (
        ("Questions", entry.questions),
        ("Askers' phrasings", [phrasing.text for phrasing in entry.asker_phrasings]),
        ("Counter-examples", entry.counter_examples),
    ):
        if texts:
            print_text("\n  ".join([f"{heading}:", *texts]))
    print_text(f"Answer:\n{entry.answer}")


@app.command(rich_help_panel=PANEL)
def add(question: str, answer: str) -> None:
    """Add an entry. If the question exists, replace the answer for it and its paraphrases."""
    with _open_admin() as admin:
        _print_edit(admin.teach_answer(question, answer))


@app.command(rich_help_panel=PANEL)
def edit(
    entry_id: EntryId,
    answer: Annotated[str | None, Option(help="The new answer.")] = None,
    title: Annotated[str | None, Option(help="The new title, which askers see.")] = None,
    question: Annotated[list[str] | None, Option(help="Add a question. May be repeated.")] = None,
    counter_example: Annotated[list[str] | None, Option(help="Add a question that it must not answer.")] = None,
    remove: Annotated[list[str] | None, Option(help="Remove a question or a counter-example.")] = None,
    enabled: Annotated[bool | None, Option("--enable/--disable", help="A disabled entry is never sent.")] = None,
) -> None:
    """Change an entry."""
    with _open_admin() as admin:
        result = admin.update_entry(
            _parse_entry_id(entry_id),
            answer=answer,
            title=title,
            add_questions=question or (),
            add_counter_examples=counter_example or (),
            remove=remove or (),
            enabled=enabled,
        )
    _print_edit(result)


@app.command(rich_help_panel=PANEL)
def delete(entry_id: EntryId) -> None:
    """Delete an entry. Importing its file again does not bring it back."""
    with _open_admin() as admin:
        _print_edit(admin.delete_entry(_parse_entry_id(entry_id)))


@app.command(rich_help_panel=PANEL)
def words(remove: Annotated[list[str] | None, Option(help="Remove this word. May be repeated.")] = None) -> None:
    """List the imported synonyms and user words."""
    with _open_admin() as admin:
        if remove:
            print_text(admin.remove_words(remove).summary)
        else:
            _print_lines(
                map(", ".join, admin.list_synonym_groups()), "No words yet. Run `askwell import synonyms.txt`."
            )


@app.command(rich_help_panel=PANEL)
def history(limit: Annotated[int, Option(min=1, max=10**9, help="At most this many.")] = 20) -> None:
    """List the latest imports and edits, with their times in UTC."""
    with _open_admin() as admin:
        lines = (
            f"{row.id:>4}  {row.time:%Y-%m-%d %H:%M}  {row.author}  {row.summary}{' (undone)' * row.undone}"
            for row in admin.list_changes(limit)
        )
    _print_lines(lines, "Nothing has been imported or edited yet.")


@app.command(rich_help_panel=PANEL)
def undo(change: Annotated[int | None, Argument(help="Its number in `history`. By default, the last.")] = None) -> None:
    """Undo an import or an edit."""
    from askwell.bots.formatting.edits import format_undo_result

    with _open_admin() as admin:
        print_text(format_undo_result(admin.undo_change(change)))


@contextmanager
def _open_admin() -> Iterator[AdminService]:
    with open_askwell() as askwell:
        yield askwell.admin.with_author(AUTHOR)


def _parse_entry_id(text: str) -> int:
    digits = text.removeprefix("#")
    if not digits.isdecimal() or len(digits) > 18:
        raise ValidationError(f"An entry's id is a number, such as 12, not {text!r}. Find it with `askwell search`.")
    return int(digits)


def _format_sources(admin: AdminService) -> Iterator[str]:
    counts, sites = admin.count_entries_by_source(), {site.source: site for site in admin.list_sites()}
    for name in counts | sites:
        yield f"{counts.get(name, 0):>9,}  {name}"
        if name in sites:
            yield from (f"{'':13}{line}" for line in sites[name].format_lines())


def _format_entry(entry: Entry) -> str:
    suffix = f" (+{len(entry.questions) - 1})" if len(entry.questions) > 1 else ""
    status = "" if entry.enabled else " (disabled)"
    return f"#{entry.id} {format_excerpt(entry.title)}{suffix} → {format_excerpt(entry.answer)}{status}"


def _print_edit(result: EditResult) -> None:
    from askwell.bots.formatting.edits import format_edit_result

    print_text(format_edit_result(result))


def _print_lines(lines: Iterable[str], empty_message: str) -> None:
    line = None
    for line in lines:
        print_text(line)
    if line is None:
        print_text(empty_message, to_stderr=True)
