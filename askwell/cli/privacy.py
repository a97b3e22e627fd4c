"""`erase` and `prune`."""

from typing import TYPE_CHECKING, Annotated

import typer

from askwell.cli.context import open_askwell
from askwell.cli.progress import show_progress
from askwell.cli.reports import PANEL
from askwell.engine.errors import NotFoundError, StorageError, ValidationError
from askwell.engine.text.formatting import format_count

if TYPE_CHECKING:
    from askwell.bots.privacy.user import ErasureResult

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def erase(user: Annotated[str, typer.Argument(help="Such as telegram:42 or slack:U024BE7LH.")]) -> None:
    """Erase a user's messages and phrasings from the database and its backups. This cannot be undone."""
    from askwell.bots.privacy.rows import ErasedRows

    with open_askwell(must_exist=True) as askwell:
        result = askwell.erase_user(user)
        if result.rows != ErasedRows() or result.rewritten_backups:
            _print_erasure(user, result)
        elif not (result.copies_remain or result.unreadable_backups):
            raise NotFoundError(
                f"The database {askwell.database.location} holds nothing of {user}. "
                "If the user was not erased before, check the id against the user_id column of `askwell export --all`."
            )
        errors = [f"{path} contains the id but cannot be rewritten. Delete it." for path in result.unreadable_backups]
        if result.copies_remain:
            errors.append("A long export or backup keeps old copies in the database's files. Erase again after it.")
        if errors:
            raise StorageError(" ".join(errors))
        if result.rows.phrasings:
            with show_progress() as progress:
                askwell.train(progress)


@app.command(rich_help_panel=PANEL)
def prune(
    days: Annotated[
        int | None, typer.Option(min=1, help="How many days to keep. By default, ASKWELL_RETENTION_DAYS.")
    ] = None,
) -> None:
    """Delete old conversations now. `serve` does this automatically when ASKWELL_RETENTION_DAYS is set."""
    from askwell.bots.privacy.retention import prune_conversations
    from askwell.environment import load_settings

    settings = load_settings()
    if (days := days or settings.retention_days) is None:
        raise ValidationError("Say how many days to keep, with --days or ASKWELL_RETENTION_DAYS.")
    with open_askwell(settings, must_exist=True) as askwell:
        row_count = prune_conversations(askwell.database, days)
    print(f"Deleted {format_count(row_count, 'log row')} older than {format_count(days, 'day')}.")


def _print_erasure(user: str, result: ErasureResult) -> None:
    rows = result.rows
    print(
        f"Erased {format_count(rows.log_rows, 'log row')}, {format_count(rows.chat_records, 'chat record')} "
        f"and {format_count(rows.phrasings, 'phrasing')} of {user}."
    )
    print(f"Rewrote {format_count(len(result.rewritten_backups), 'backup')}. Files saved elsewhere are not changed.")
    for entry_id in rows.retitled_entry_ids:
        print(f"Entry #{entry_id} was titled by their words. Give it a title: askwell edit {entry_id} --title QUESTION")
