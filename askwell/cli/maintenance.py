"""`init`, `backup` and `restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from askwell.cli.context import redirect_temporary_files
from askwell.engine.text.formatting import format_count

if TYPE_CHECKING:
    from askwell.engine.database.connection import Database

app = typer.Typer()


@app.command()
def init() -> None:
    """Write a commented .env and an example FAQ into this directory."""
    from importlib.resources import files

    from askwell.cli.settings_docs import render_env_file

    contents = {".env": render_env_file().encode(), "faq.csv": (files("askwell") / "example_faq.csv").read_bytes()}
    for name, content in contents.items():
        try:
            with Path(name).open("xb") as file:
                file.write(content)
            print(f"Wrote {name}.")
        except FileExistsError:
            print(f"Kept your {name}.")
    print("Next: askwell import faq.csv, then askwell chat.")


@app.command()
def backup(
    file: Annotated[
        Path | None, typer.Argument(help="By default, a dated file in the data directory's backups.")
    ] = None,
) -> None:
    """Copy the knowledge and the log to one file. Safe while the bot is serving."""
    from askwell.bots.services.reports import require_data
    from askwell.engine.database.backup import create_backup, get_sqlite_file

    database = _connect_database(must_exist=True)
    get_sqlite_file(database)  # rejects PostgreSQL before querying it
    require_data(database)
    print(f"Wrote {create_backup(database, file)}.")


@app.command()
def restore(file: Annotated[Path, typer.Argument(help="A file that `askwell backup` wrote.")]) -> None:
    """Replace the knowledge and the log with a backup's. Stop the bot first."""
    from askwell.bots.privacy.restore import restore_backup

    database = _connect_database()
    replaced_path, erased_user_count = restore_backup(database, file)
    print(f"Restored {file} to {database.location}.")
    if replaced_path:
        print(f"What it replaced is in {replaced_path}.")
    if erased_user_count:
        print(f"Erased {format_count(erased_user_count, 'user')} again, who had been erased after that backup.")


def _connect_database(*, must_exist: bool = False) -> Database:
    """The database is not migrated, since it may be damaged or about to be replaced."""
    from askwell.data_directory import DataDirectory
    from askwell.environment import load_settings

    directory = DataDirectory(load_settings())
    database = directory.connect_database(must_exist=must_exist)
    redirect_temporary_files(directory)
    return database
