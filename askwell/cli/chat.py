"""`ask`, `chat` and `train`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from askwell.cli.context import open_askwell
from askwell.cli.progress import print_new_stage, show_progress
from askwell.engine.errors import ValidationError

if TYPE_CHECKING:
    from askwell.bots.terminal import Terminal

app = typer.Typer()


@app.command()
def ask(
    question: Annotated[str | None, typer.Argument(help="Without it, each input line is a question.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object per line.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show the candidates and each keyword's credit.")] = False,
    input_format: Annotated[
        Literal["text", "jsonl"], typer.Option(help="With jsonl, each input line has a question and a conversation id.")
    ] = "text",
) -> None:
    """Answer a question, and log it."""
    if question is not None and input_format == "jsonl":
        raise ValidationError("--input-format jsonl reads standard input. Leave out the question argument.")
    # A script that reads standard output gets the answer without its title.
    with _open_terminal(as_json, explain, show_titles=sys.stdout.isatty()) as terminal:
        if input_format == "jsonl":
            if terminal.answer_json_lines(sys.stdin.buffer):
                raise typer.Exit(1)
        elif question is None:
            terminal.answer_lines(sys.stdin.buffer)
        elif terminal.answer_question(question).log_outcome == "refused":
            raise typer.Exit(1)


@app.command()
def chat() -> None:
    """Talk to the bot in this terminal."""
    with _open_terminal() as terminal:
        terminal.run_chat()


@app.command()
def train() -> None:
    """Update the index and train the seq2seq. `import` and `serve` do this automatically."""
    with open_askwell() as askwell, show_progress() as progress:
        askwell.train(progress)


@contextmanager
def _open_terminal(as_json: bool = False, explain: bool = False, *, show_titles: bool = True) -> Iterator[Terminal]:
    from askwell.bots.terminal import Terminal

    with open_askwell() as askwell:
        if not askwell.load_engine(print_new_stage).get_status().entry_count:
            print("There is no FAQ yet. Add one with: askwell import faq.csv", file=sys.stderr)
        yield Terminal(askwell.answers, as_json, explain, show_titles)
