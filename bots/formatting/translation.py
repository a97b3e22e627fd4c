"""Translating messages for admins with the catalog in `zh.toml`.

A message is matched against the catalog's English templates after it is rendered. Stored history is thereby
translated like any other message, and the engine and the command line need no language parameter.
"""

import re
import tomllib
from dataclasses import replace
from functools import cache
from importlib.resources import files

from askwell.bots.messages import Reply
from askwell.engine.text.validation import Language

PLACEHOLDER = re.compile(r"\{(\w*)\}")
_PLACEHOLDER_PATTERNS = {  # `zh.toml` describes each
    "": "",
    "s": "s?",
    "number": r"(\d[\d,%]*)",
    "ranges": r"(\d[\d, -]*…?)",
    "quote": r'(".*")',
    "name": r'([^"]+?)',
    "file": r'(https?://\S+|[^"]+?\.[A-Za-z]\w*)',
    "text": r"(.+)",
    "count": r"(\d[\d,]* [a-z' ]+)",
    "counts": r'(\d[^"]* changed, [^"]*)',
    "list": r"(.+)",
    "message": r"(.+)",
}
_LIST_SEPARATOR = re.compile(r'[,;] (?=(?:[^"]*"[^"]*")*[^"]*$)')  # outside quotation marks
# Matching is superlinear, and a message may quote an uploaded file. Beyond these limits, it stays English.
_MAX_LENGTH = 2500
_MAX_DEPTH = 6


def translate_text(text: str, language: Language) -> str:
    """Return `text` unchanged if no template matches. It must be a built-in message, which may quote users' text."""
    if language == "en" or not (message := text.strip()):
        return text
    return text.replace(message, _translate_message(message, _MAX_DEPTH), 1)


def translate_reply(reply: Reply, language: Language) -> Reply:
    """Translate the button labels, and each span that is not code."""
    text = tuple(
        span if span.code or span.preformatted else replace(span, text=translate_text(span.text, language))
        for span in reply.text
    )
    buttons = tuple(
        tuple(replace(button, label=translate_text(button.label, language)) for button in row) for row in reply.buttons
    )
    return replace(reply, text=text, buttons=buttons)


def load_catalog() -> dict[str, str]:
    return tomllib.loads(files("askwell.bots.formatting").joinpath("zh.toml").read_text(encoding="utf-8"))


@cache
def _compile_catalog() -> list[tuple[re.Pattern[str], list[str], str]]:
    """For each template: its pattern, the placeholder of each group, and its translation."""
    entries = []
    for template, translation in load_catalog().items():
        parts = PLACEHOLDER.split(template)  # literals alternate with placeholders
        pattern = "".join(_PLACEHOLDER_PATTERNS[part] if i % 2 else re.escape(part) for i, part in enumerate(parts))
        placeholders = [name for name in parts[1::2] if name not in ("", "s")]
        entries.append((re.compile(pattern, re.DOTALL), placeholders, translation))
    return entries


def _translate_message(message: str, depth: int) -> str:
    def translate_value(placeholder: str, value: str) -> str:
        if placeholder in ("list", "counts"):
            return "，".join(_translate_message(item, depth - 1) for item in _LIST_SEPARATOR.split(value))
        return _translate_message(value, depth - 1) if placeholder in ("message", "count") else value

    if depth and len(message) <= _MAX_LENGTH:
        for pattern, placeholders, translation in _compile_catalog():
            if match := pattern.fullmatch(message):
                return translation.format(*map(translate_value, placeholders, match.groups(), strict=True))
    return message
