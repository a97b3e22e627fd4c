"""Fetching an encoder's files, from a directory or from the Hugging Face Hub."""

import logging
import re
import threading
from pathlib import Path
from typing import Any

from askwell.engine.errors import EncoderError
from askwell.engine.progress import ProgressCallback

_URL_SECRETS = re.compile(r"(?<=://)[^/\s]*@|\?[^\s'\"]+")  # a proxy's password, or a signed URL's query
_HUB_LOGGERS = ("huggingface_hub.utils._http", "huggingface_hub.file_download")


def fetch_file(name: str, revision: str | None, file_name: str, progress: ProgressCallback) -> Path | None:
    """Return the local path of `file_name`, or None if the model `name` has no such file."""
    if (directory := Path(name).expanduser()).is_dir():
        return directory / file_name if (directory / file_name).is_file() else None
    try:
        return _download_file(name, revision, file_name, progress)
    except Exception as error:  # the client raises its own errors, httpx's, and those of an invalid proxy URL
        # A mirror's 404 lacks the Hub's error header, so the client wraps it like a connection failure.
        cause = error if hasattr(error, "response") else error.__cause__ or error
        status_code = getattr(getattr(cause, "response", None), "status_code", None)
        if status_code == 404:  # after any other failure, the caller must not substitute another file
            return None
        message = _URL_SECRETS.sub("", " ".join(str(cause).split()))[:200].rstrip(".")
        reason = f"HTTP {status_code}" if status_code else f"{type(cause).__name__}: {message}"
        raise EncoderError(name, f"downloading {file_name} failed with {reason}") from error


def _download_file(name: str, revision: str | None, file_name: str, progress: ProgressCallback) -> Path:
    """Keep the client's progress bars and retry warnings off stderr, without affecting the host's use of it."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    class ProgressAdapter(tqdm):
        monitor_interval = 0  # starts no monitor thread

        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]
            self._stage = options.get("desc", file_name)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            progress(self._stage, int(self.n), int(self.total or self.n))

    def is_from_other_thread(record: logging.LogRecord, thread_id: int = threading.get_ident()) -> bool:
        return record.thread != thread_id

    for logger in map(logging.getLogger, _HUB_LOGGERS):
        logger.addFilter(is_from_other_thread)
    try:
        return Path(hf_hub_download(name, file_name, revision=revision, tqdm_class=ProgressAdapter))
    finally:
        for logger in map(logging.getLogger, _HUB_LOGGERS):
            logger.removeFilter(is_from_other_thread)
