"""Heuristics that distinguish Markdown syntax from plain text such as dial codes, paths, globs and formulas.

An ambiguous case is plain text: a false positive deletes characters, while a false negative only shows a marker.
"""

import re
from functools import lru_cache

CONTEXT_LENGTH = 2  # of the `before` and `after` arguments; further characters are ignored

_OPENING_BOUNDARY = re.compile(r"""(?:\A|[\s(\[{"'>|]|[^\w\x00-\x7f])\Z""")
_CLOSING_BOUNDARY = re.compile(r"""\Z|[\s)\]}"'<|,;:!?-]|\.(?!\w)|[^\w\x00-\x7f]""")
_CODE_BEFORE = re.compile(r"[A-Za-z0-9/\\=#*]\Z")
_CODE_AFTER = re.compile(r"[A-Za-z0-9#*]")
_DIAL_CODE = re.compile(r"[\d*#+]+")
_DIRECTORY_GLOB = re.compile(r"/(\S*/)?")
_WINDOWS_PATH = re.compile(r"\\[^\W_]|\\\\|(?<![A-Za-z0-9])[A-Za-z]:\\|(?:(?<![\w.])\.\.?|%|~)\\|\w\\\*\.[\w*]")
_NUMBER_SIGN_PHRASE = re.compile(r"(?i:of)\b|[a-z]+\b|\d+(?![\d.、)])|[=:(-]|[号键]|.*[:=：]\s*\d+$")


def has_word_boundaries(before: str, content: str, after: str) -> bool:
    """Whether markers around `content` enclose complete words."""
    return bool(_OPENING_BOUNDARY.search(before) and _CLOSING_BOUNDARY.match(after)) and _has_words(content)


def is_emphasis(marker: str, before: str, content: str, after: str) -> bool:
    """Whether a pair of `marker` around `content` is formatting. `before` and `after` are the adjacent text."""
    if marker == "__":
        return False
    if len(marker) == 1:
        return has_word_boundaries(before, content, after) and not _DIAL_CODE.fullmatch(content)
    if _CODE_BEFORE.search(before) or _CODE_AFTER.match(after):
        # Part of a word, or one of two alternatives, but not `x**2 + y**2`, `138****1234` or `src/**/*.py`.
        return re.fullmatch(r"[^\W\d_]+", content) is not None and not re.search(r"[\d*#]", before[-1:] + after[:1])
    return not _DIRECTORY_GLOB.fullmatch(content)


@lru_cache(maxsize=8)  # the parser calls it for each backslash in a paragraph
def find_path_separators(text: str) -> frozenset[int]:
    """The indexes of the backslashes that belong to a Windows path or a regular expression, and escape nothing."""
    indexes: set[int] = set()
    line_has_path = False
    for word in re.finditer(r"\S+|\n", text):
        if word[0] == "\n":
            line_has_path = False
        # A directory name may contain spaces: C:\Program Files\_cache.
        elif _WINDOWS_PATH.search(word[0]) or (line_has_path and not word[0].startswith("\\")):
            line_has_path = True
            indexes.update(index for index in range(*word.span()) if text[index] == "\\")
    return frozenset(indexes)


def is_heading(line: str, next_line: str) -> bool:
    """`next_line` is the next line that is not blank. A single `#` is also a number sign, a key or a shell prompt."""
    marker, _, title = line.strip().partition(" ")
    title = title.strip()
    if not _has_words(title) or (title.endswith(" #") and marker != "#"):
        return False
    has_body = bool(next_line) and not next_line.lstrip().startswith("# ")
    return marker != "#" or (has_body and not _NUMBER_SIGN_PHRASE.match(title))


def _has_words(text: str) -> bool:
    return any(character.isalnum() or not character.isascii() for character in text)
