"""The command that reads URL sources again."""

from typing import Annotated

import typer
from typer import Argument, Option

from askwell.cli.context import open_askwell, print_text
from askwell.cli.knowledge import AUTHOR, PANEL, DryRun, NoTrain, Verbose
from askwell.cli.progress import show_progress
from askwell.engine.errors import ValidationError

app = typer.Typer()


@app.command("sync", rich_help_panel=PANEL)
def sync_sites(
    sources: Annotated[list[str] | None, Argument(help="Sources or their URLs. By default, every URL source.")] = None,
    dry_run: DryRun = False,
    stop: Annotated[bool, Option("--stop", help="Stop syncing these sources, and keep their entries.")] = False,
    no_train: NoTrain = False,
    verbose: Verbose = False,
) -> None:
    """Read the imported URLs again, and apply what changed. Exits with 1 if a site was not read completely."""
    if stop and (dry_run or not sources):
        raise ValidationError("--stop needs a source, and cannot be combined with --dry-run.")
    with open_askwell() as askwell:
        admin = askwell.admin.with_author(AUTHOR)
        if stop:
            for source in sources or ():
                admin.stop_syncing(source)
                print_text(f"{source} is no longer synced. Its entries stay.")
            return
        with show_progress() as progress:
            results = admin.sync_sites(sources or (), dry_run=dry_run, progress=progress)
        for result in results:
            print_text("\n".join(result.format_lines(None) if verbose else result.format_lines()))
        if not results:
            print_text("There is no URL source yet. Run `askwell import URL`.", to_stderr=True)
        if not no_train and any(result.change_id for result in results):
            with show_progress() as progress:
                askwell.train(progress)
    if any(result.needs_attention for result in results):
        raise typer.Exit(1)
