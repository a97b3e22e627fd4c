"""A thread that retrains whenever the knowledge base's revision changes."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from askwell.engine.errors import AskwellError
from askwell.engine.progress import ProgressCallback

POLL_INTERVAL_SECONDS = 1.0
RETRY_DELAY_SECONDS = 600
STOP_TIMEOUT_SECONDS = 5

logger = logging.getLogger(__name__)


class _TrainingCancelled(BaseException):
    """Like `CancelledError`, it must propagate through `except Exception`."""


@contextmanager
def run_training_thread(
    get_revision: Callable[[], object],
    train: Callable[[ProgressCallback], None],
    on_failure: Callable[[str], None] | None,
) -> Iterator[None]:
    stop_event = threading.Event()

    def raise_if_cancelled(stage: str, completed: int, total: int) -> None:
        if stop_event.is_set():
            raise _TrainingCancelled

    def poll_and_train() -> None:
        attempted_revision: object = None
        polls_until_retry = -1
        while not stop_event.wait(POLL_INTERVAL_SECONDS):
            try:
                revision = get_revision()
            except AskwellError:  # the next message's handler reports the outage
                continue
            polls_until_retry -= 1
            if revision == attempted_revision and polls_until_retry:
                continue
            attempted_revision = revision
            try:
                train(raise_if_cancelled)
            except _TrainingCancelled:
                return
            except Exception as error:  # the previous model stays in use after any failure
                logger.error("Retraining failed: %s", error, exc_info=not isinstance(error, AskwellError))
                polls_until_retry = int(RETRY_DELAY_SECONDS / POLL_INTERVAL_SECONDS)
                if on_failure:
                    on_failure(str(error))

    thread = threading.Thread(target=poll_and_train, name="askwell-training", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join(STOP_TIMEOUT_SECONDS)
