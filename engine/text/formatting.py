"""Formatting text excerpts and counts for one-line messages."""

import re
from collections.abc import Iterable
from itertools import takewhile
from operator import eq

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def escape_control_characters(text: str) -> str:
    """Make `text` safe for a terminal. Tabs and newlines stay, and JSON stays valid with the same value."""
    return _CONTROL_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def format_excerpt(text: str, width: int = 60) -> str:
    line = "".join(filter(str.isprintable, " ".join(text[: width * 4].split())))
    return f'"{line}"' if len(line) <= width else f'"{line[: width - 1]}…"'


def format_count(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def count_common_prefix(first: Iterable[object], second: Iterable[object]) -> int:
    return sum(takewhile(bool, map(eq, first, second, strict=False)))
