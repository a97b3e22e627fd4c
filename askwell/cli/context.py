"""Opening Askwell for a command, and printing untrusted text."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from askwell.engine.text.formatting import escape_control_characters

if TYPE_CHECKING:
    from askwell.app import Askwell
    from askwell.data_directory import DataDirectory
    from askwell.settings import Settings


@contextmanager
def open_askwell(settings: Settings | None = None, *, must_exist: bool = False) -> Iterator[Askwell]:
    from askwell.app import Askwell
    from askwell.environment import load_settings

    with Askwell.from_settings(settings or load_settings(), must_exist=must_exist) as askwell:
        redirect_temporary_files(askwell.directory)
        yield askwell


def redirect_temporary_files(directory: DataDirectory) -> None:
    """Libraries' temporary files may contain conversations, so this process keeps them in the data directory."""
    from askwell.engine.database.sqlite import set_temporary_directory

    if os.access(directory.temporary_path, os.W_OK):
        tempfile.tempdir = os.environ["TMPDIR"] = str(directory.temporary_path)
        set_temporary_directory(directory.temporary_path)


def print_text(text: str, *, to_stderr: bool = False) -> None:
    typer.echo(escape_control_characters(text), err=to_stderr)
