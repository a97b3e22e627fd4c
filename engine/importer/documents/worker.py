"""The child process that converts documents under a memory limit and a timeout."""

import pickle
import subprocess
import threading
import time
from contextlib import suppress
from typing import Self

from askwell.engine.importer.child_process import MEMORY_LIMIT, build_child_command, build_child_environment
from askwell.engine.importer.documents.models import DocumentInput
from askwell.engine.importer.documents.parsing import parse_document
from askwell.engine.importer.formats import Format
from askwell.engine.importer.results import ParseResult, UnreadableFileError

TIMEOUT_SECONDS = 60
_CHILD_MODULE = "askwell.engine.importer.documents.child"
_MAX_IN_PROCESS_BYTES = 4096


class ConversionWorker:
    """Thread-safe. One process serves all documents; it starts on first use, and again after a failure."""

    def __init__(self, timeout_seconds: float = TIMEOUT_SECONDS) -> None:
        self._timeout_seconds = timeout_seconds
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def parse_document(self, document: DocumentInput, result: ParseResult) -> ParseResult:
        """Return `result`, or a copy of it, with the records and warnings of `document`."""
        if _is_bounded(document):
            return parse_document(document, result)
        with self._lock:
            response = self._send_request(document, result)
        if isinstance(response, UnreadableFileError):
            raise response
        return response

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()

    def _send_request(self, document: DocumentInput, result: ParseResult) -> ParseResult | UnreadableFileError:
        if self._process and self._process.poll() is not None:
            self.close()
        process = self._process = self._process or subprocess.Popen(
            build_child_command(_CHILD_MODULE),
            env=build_child_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert process.stdin and process.stdout
        deadline = time.monotonic() + self._timeout_seconds
        timer = threading.Timer(self._timeout_seconds, process.kill)
        timer.start()
        try:
            pickle.dump((document, result), process.stdin)
            process.stdin.flush()
            response: ParseResult | UnreadableFileError = pickle.load(process.stdout)
        except EOFError, OSError, pickle.UnpicklingError:
            self.close()
            if time.monotonic() >= deadline:
                return UnreadableFileError(f"Reading it timed out after {self._timeout_seconds:g} seconds. Split it.")
            return UnreadableFileError(f"It is damaged, or needs more than {MEMORY_LIMIT >> 30} GB of memory to read.")
        finally:
            timer.cancel()
        return response


def _is_bounded(document: DocumentInput) -> bool:
    """Short Markdown parses faster than a process starts. Only nested HTML tables could make it exhaust memory."""
    if document.format is not Format.MARKDOWN or len(document.content) > _MAX_IN_PROCESS_BYTES:
        return False
    return b"<table" not in document.content.replace(b"\0", b"").lower()  # also in UTF-16
