"""Progress on standard error: bars on a terminal, a line for each stage elsewhere."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from askwell.engine.progress import ProgressCallback


@contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    if not sys.stderr.isatty():
        yield print_new_stage
        return

    import rich.console
    import rich.progress

    tasks: dict[str, rich.progress.TaskID] = {}
    with rich.progress.Progress(console=rich.console.Console(stderr=True), redirect_stdout=False) as bars:

        def update_bar(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield update_bar


def print_new_stage(stage: str, done: int, total: int) -> None:
    if done == 0:
        print(f"{stage}...", file=sys.stderr, flush=True)
