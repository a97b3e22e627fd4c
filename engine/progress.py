from collections.abc import Callable

type ProgressCallback = Callable[[str, int, int], None]
"""Called with the stage name, the completed step count and the total step count."""


def ignore_progress(stage: str, completed: int, total: int) -> None:
    pass
