"""Removing tokens from logs and from stored text."""

import logging
import re
import traceback
from collections.abc import Iterable
from urllib.parse import quote

_MIN_SECRET_LENGTH = 12  # replacing a shorter string would damage ordinary words
_SIGN_IN_TOKEN = re.compile(r"(/sign-in\?token=)[0-9a-f]{48}")  # of the web console


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._patterns: frozenset[str] = frozenset()
        for secret in secrets:
            self.add_secret(secret)

    def __call__(self, text: str) -> str:
        for pattern in self._patterns:
            text = text.replace(pattern, "[secret]")
        return _SIGN_IN_TOKEN.sub(r"\1[secret]", text)

    def add_secret(self, secret: str) -> None:
        if len(secret) >= _MIN_SECRET_LENGTH:
            self._patterns |= {secret, quote(secret)}

    def format_traceback(self, error: BaseException) -> str:
        """For a log record, since a host bot's handlers do not redact."""
        return self("".join(traceback.format_exception(error)))


class RedactingFormatter(logging.Formatter):
    """Redacts the formatted line, because libraries put tokens in URLs and in tracebacks."""

    def __init__(self, redact: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(super().format(record))
