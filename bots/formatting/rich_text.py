"""Platform-independent formatted text: a flat sequence of spans that can be split at any offset."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

MAX_PART_LENGTH = 4096  # the largest message limit of any platform
_BREAK_PATTERNS = [re.compile(pattern) for pattern in (r"\n\n", r"\n", r"[.!?] |[。！？]", r"\s")]  # by priority


@dataclass(frozen=True)
class Span:
    text: str
    bold: bool = False
    italic: bool = False
    strikethrough: bool = False
    code: bool = False
    preformatted: bool = False  # a code block, on separate lines
    url: str | None = None
    untrusted: bool = False  # may contain user input, so it must not render as a mention, a command or a link


type RichText = tuple[Span, ...]


def build_code_block(text: str) -> Span:
    """Use it to quote user input: no platform parses mentions or commands in a code block."""
    return Span(text, preformatted=True)


def render_plain_text(text: RichText) -> str:
    return "".join(span.text for span in text)


def split_rich_text(text: RichText, fits_limit: Callable[[RichText], bool]) -> Iterator[RichText]:
    """Yield non-blank parts that satisfy `fits_limit`, preferably split at a paragraph or sentence boundary."""
    plain_text = render_plain_text(text)
    start = 0
    while start < len(plain_text):
        window = _slice_spans(text, start, start + MAX_PART_LENGTH)
        length = _find_max_length(window, fits_limit)
        if start + length < len(plain_text):
            length = _find_last_break(plain_text[start : start + length])
        if plain_text[start : start + length].strip():
            yield _slice_spans(window, 0, length)
        start += length


def _find_max_length(text: RichText, fits_limit: Callable[[RichText], bool]) -> int:
    length = len(render_plain_text(text))
    if fits_limit(text):
        return length
    return max(1, bisect_left(range(1, length), True, key=lambda end: not fits_limit(_slice_spans(text, 0, end))))


def _find_last_break(text: str) -> int:
    for pattern in _BREAK_PATTERNS:
        if ends := [match.end() for match in pattern.finditer(text, len(text) // 2)]:
            return ends[-1]
    return len(text)


def _slice_spans(text: RichText, start: int, end: int) -> RichText:
    spans, offset = [], 0
    for span in text:
        if offset >= end:
            break
        if fragment := span.text[max(0, start - offset) : end - offset]:
            spans.append(span if fragment == span.text else replace(span, text=fragment))
        offset += len(span.text)
    return tuple(spans)
