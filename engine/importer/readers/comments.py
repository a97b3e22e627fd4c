"""Comment removal for Markdown files and answers, and detection of code regions."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from markdown_it import MarkdownIt

COMMENT_START = re.compile(r"<!--|\{\s?/\*|\{%-? ?comment ?-?%\}|\[(?://|comment)\]: ?(?:#|<>)")

# Keyed by the opening's last character: HTML, MDX and Liquid. A link-definition comment ends with its line.
_COMMENT_ENDS = {
    "-": re.compile(r"-->"),
    "*": re.compile(r"\*/\s*\}"),
    "}": re.compile(r"\{%-? ?endcomment ?-?%\}"),
    **dict.fromkeys("#>", re.compile(r"$", re.MULTILINE)),
}
_CODE_SPAN = r"(?<![`\\])(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`)"
_FENCE = r"^[ \t>]*+(?:(?:[-*+]|\d+[.)]) +)?(?P<fence>`{3,}+(?!.*`)|~{3,}+)"
_COMMENT = rf"(?<!\\)(?P<comment>{COMMENT_START.pattern})"
_ANY_START = re.compile(f"{_FENCE}|{_CODE_SPAN}|{_COMMENT}", re.MULTILINE)
_INLINE_START = re.compile(f"{_CODE_SPAN}|{_COMMENT}")
_INDENTED_COMMENT = re.compile(rf"^(?: {{4}}|\t).*(?:{COMMENT_START.pattern})", re.MULTILINE)
_PLACEHOLDER = "\0"  # marks a removed comment until empty lines are dropped
_PLACEHOLDER_AND_SPACE = re.compile(rf"(?<=[ \t]){_PLACEHOLDER}[ \t]+|{_PLACEHOLDER}")


class Region(NamedTuple):
    start: int
    end: int
    is_code: bool  # otherwise a comment
    is_closed: bool = True


class UncommentedText(NamedTuple):
    lines: list[str]
    line_numbers: list[int]  # of each line in the original text
    comment_count: int
    unclosed_line_number: int | None  # everything from this comment on was removed


def iter_regions(text: str) -> Iterator[Region]:
    """Yield fenced code, code spans and comments in order. Syntax nested inside a region is ignored."""
    pattern, offset = _ANY_START, 0
    while opening := pattern.search(text, offset):
        offset = opening.end()
        if opening["ticks"]:
            yield Region(*opening.span(), is_code=True)
        elif opening["comment"]:
            closing = _COMMENT_ENDS[opening[0][-1]].search(text, offset)
            offset = closing.end() if closing else len(text)
            yield Region(opening.start(), offset, is_code=False, is_closed=bool(closing))
        elif closing := re.compile(rf"^[ \t>]*+{opening['fence']}+[ \t\r]*$", re.MULTILINE).search(text, offset):
            offset = closing.end()
            yield Region(opening.start(), offset, is_code=True)
        else:
            pattern = _INLINE_START  # an unclosed fence must not protect the comments after it


def iter_code_and_prose(text: str) -> Iterator[tuple[str, bool]]:
    """Yield the consecutive segments of `text`, each with an `is_code` flag."""
    offset = 0
    for region in iter_regions(text):
        if region.is_code:
            yield text[offset : region.start], False
            yield text[region.start : region.end], True
            offset = region.end
    yield text[offset:], False


def remove_comments(text: str) -> UncommentedText:
    pieces: list[str] = []
    offset, unclosed_line_number = 0, None
    text = text.replace(_PLACEHOLDER, "\ufffd")
    for comment in (region for region in iter_regions(_mask_indented_code(text)) if not region.is_code):
        line_count = text.count("\n", comment.start, comment.end) + 1
        pieces += text[offset : comment.start], "\n".join(_PLACEHOLDER * line_count)
        offset = comment.end
        if not comment.is_closed:
            unclosed_line_number = text.count("\n", 0, comment.start) + 1
    lines: list[str] = []
    line_numbers, follows_comment = [], False
    for number, marked_line in enumerate("".join([*pieces, text[offset:]]).split("\n"), 1):
        has_comment = _PLACEHOLDER in marked_line
        line = _PLACEHOLDER_AND_SPACE.sub("", marked_line).rstrip() if has_comment else marked_line
        # Drop lines that contained only a comment, and a duplicate blank line after them.
        if line or not (has_comment or (follows_comment and lines[-1:] == [""])):
            lines.append(line)
            line_numbers.append(number)
        follows_comment = has_comment
    return UncommentedText(lines, line_numbers, len(pieces) // 2, unclosed_line_number)


def _mask_indented_code(text: str) -> str:
    """Blank out comment openings in indented code, which only a parser can distinguish from list indentation."""
    if not _INDENTED_COMMENT.search(text):
        return text
    lines = text.split("\n")
    tokens = MarkdownIt().disable("inline").parse(text.replace("\r", " "))
    for index in chain.from_iterable(range(*token.map) for token in tokens if token.type == "code_block" and token.map):
        lines[index] = COMMENT_START.sub(lambda opening: " " * len(opening[0]), lines[index])
    return "\n".join(lines)
