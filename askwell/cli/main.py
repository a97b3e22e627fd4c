"""The `askwell` command. Commands import what they need when they run, so that `--help` stays quick."""

import atexit
import gc
import os
import sys

import typer

from askwell.cli import chat, knowledge, maintenance, privacy, reports, serving, sync
from askwell.engine.errors import AskwellError
from askwell.engine.text.formatting import escape_control_characters

app = typer.Typer(
    help="Answer questions from your FAQ, in Telegram, Slack or this terminal.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (chat, serving, knowledge, sync, reports, privacy, maintenance):
    app.add_typer(group.app)


def main() -> None:
    os.umask(0o077)  # conversations are private, in the data directory and in every export
    # The matrices are too small to parallelize, and idle BLAS threads spin. NumPy reads these when it loads.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    atexit.register(gc.freeze)  # the collections at interpreter shutdown would take a tenth of a short command
    try:
        app()
    except AskwellError as error:
        _exit_with_error(str(error))
    except OSError as error:
        _exit_with_error(f"{error.filename}: {error.strerror}." if error.filename else str(error))


def _exit_with_error(message: str) -> None:
    sys.exit(escape_control_characters(f"askwell: {message}"))
