"""`export`, `todo`, `report`, `stats` and `evaluate`."""

import io
import sys
from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import typer

from askwell.cli.context import open_askwell, print_text
from askwell.cli.progress import show_progress
from askwell.engine.errors import ValidationError
from askwell.engine.text.formatting import format_count

app = typer.Typer()

PANEL = "Conversation log"


def parse_day(text: str) -> date:
    try:
        return datetime.strptime(text.replace("/", "-"), "%Y-%m-%d").date()
    except ValueError:
        raise ValidationError(f"{text!r} is not a day. Write it as 2026-03-31.") from None


Since = Annotated[date | None, typer.Option(parser=parse_day, metavar="YYYY-MM-DD", help="The first day, in UTC.")]
Until = Annotated[date | None, typer.Option(parser=parse_day, metavar="YYYY-MM-DD", help="The last day, in UTC.")]
Platforms = Annotated[list[str] | None, typer.Option(help="Only this platform, such as slack. May be repeated.")]
Days = Annotated[int | None, typer.Option(min=1, help="Only the last N days. By default, all time.")]
Force = Annotated[
    bool, typer.Option("--force", help="Overwrite even if the file was imported or the database is empty.")
]


@app.command(rich_help_panel=PANEL)
def export(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv, .xlsx or .jsonl file. By default, standard output.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines instead of CSV.")] = False,
    include_answered: Annotated[bool, typer.Option("--all", help="The whole log, answered questions too.")] = False,
    knowledge: Annotated[bool, typer.Option("--knowledge", help="The FAQ instead of the log.")] = False,
    since: Since = None,
    until: Until = None,
    platform: Platforms = None,
    min_confidence: Annotated[float | None, typer.Option(min=0, max=1, help="The lowest keyword confidence.")] = None,
    max_confidence: Annotated[float | None, typer.Option(min=0, max=1, help="The highest keyword confidence.")] = None,
    force: Force = False,
) -> None:
    """Export the unanswered questions (fallbacks, and answers voted down), the whole log or the FAQ."""
    from askwell.bots.services.reports import ExportSelection
    from askwell.engine.conversations.queries import LogFilter
    from askwell.export.writers import TextFormat, detect_output_format, stream_table

    log_filter = LogFilter(since, until, platform or (), min_confidence, max_confidence)
    selection = ExportSelection(log_filter, include_answered, knowledge)
    if output and detect_output_format(output) != "jsonl" and as_json:
        raise ValidationError(f"--json does not match {output}. End the name in .jsonl, or leave --json out.")
    with open_askwell() as askwell:
        if output:
            askwell.reports.check_output_path(output, force=force)
            row_count = askwell.reports.write_export(output, selection)
            print_text(f"Wrote {format_count(row_count, 'row')} to {output}.", to_stderr=True)
            return
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")  # regardless of the locale
        text_format: TextFormat = "jsonl" if as_json else "csv"
        with askwell.reports.open_table(selection, text_format) as table:
            # Piped knowledge must import back unchanged. The log has untrusted text, and may be piped to a pager.
            stream_table(table, sys.stdout, text_format, escape_controls=sys.stdout.isatty() or not knowledge)


@app.command(rich_help_panel=PANEL)
def todo(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="An .xlsx or .csv file. By default, a new todo-DATE.xlsx.")
    ] = None,
    since: Since = None,
    until: Until = None,
    platform: Platforms = None,
    similarity: Annotated[
        float | None, typer.Option(min=0, max=1, help="The minimum similarity within a group.")
    ] = None,
    force: Force = False,
) -> None:
    """Write the to-do sheet: unanswered questions grouped by meaning, to fill in and import."""
    from askwell.engine.conversations.queries import LogFilter
    from askwell.export.unanswered import find_unused_todo_path

    output, log_filter = output or find_unused_todo_path(), LogFilter(since, until, platform or ())
    with open_askwell() as askwell, show_progress() as progress:
        askwell.reports.check_output_path(output, force=force)
        cluster_count = askwell.reports.write_todo(output, log_filter, similarity, progress)
    print(f"Wrote {format_count(cluster_count, 'group')} of unanswered questions to {output}.")
    if cluster_count:
        print("In its answer column, type an answer, an entry's id such as #12, or ignore. Then import the sheet.")


@app.command(rich_help_panel=PANEL)
def report(
    output: Annotated[Path, typer.Option("--output", "-o", help="An .html file.")] = Path("report.html"),
    days: Days = None,
    force: Force = False,
) -> None:
    """Write an HTML report: volume, answer rate, confidence, top unanswered questions and worst-voted answers."""
    with open_askwell() as askwell, show_progress() as progress:
        askwell.reports.check_output_path(output, force=force)
        askwell.reports.write_report(output, days, progress)
    print(f"Wrote {output}.")


@app.command(rich_help_panel=PANEL)
def stats(days: Days = None) -> None:
    """Count questions, answers, fallbacks and votes."""
    with open_askwell() as askwell:
        print(*askwell.reports.get_statistics(days).format_lines(), sep="\n")


@app.command(rich_help_panel=PANEL)
def evaluate(
    test_file: Annotated[
        Path | None, typer.Argument(help="Questions with their right answers; an empty answer means out of scope.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write each question's result: .csv, .xlsx or .jsonl.")
    ] = None,
    force: Force = False,
) -> None:
    """Measure the bot on a test file, or else on held-out phrasings and confirmed log rows."""
    from askwell.export.writers import write_table

    if output and test_file and output.resolve() == test_file.resolve():
        raise ValidationError(f"--output would replace the test file {test_file}. Name another file.")
    with open_askwell() as askwell, show_progress() as progress:
        askwell.reports.check_output_path(output, force=force)
        evaluation = askwell.reports.evaluate(test_file, progress)
    print_text("\n".join(evaluation.format_lines()))
    if output:
        write_table(evaluation.build_table(), output)
