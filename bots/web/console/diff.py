"""A word-level difference between two texts."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from askwell.engine.text.formatting import count_common_prefix

_TOKEN = re.compile(r"[A-Za-z0-9]+\s?|.", re.DOTALL)  # in other scripts, each character is a token
_MAX_COMPARED_TOKENS = 400  # matching is quadratic, so a longer changed range is shown as one replacement


class DiffPart(NamedTuple):
    kind: Literal["equal", "removed", "added"]
    text: str


def compute_diff(before: str, after: str) -> list[DiffPart]:
    return [part for part in _iter_parts(_TOKEN.findall(before), _TOKEN.findall(after)) if part.text]


def _iter_parts(old: list[str], new: list[str]) -> Iterator[DiffPart]:
    start = count_common_prefix(old, new)
    suffix_length = count_common_prefix(reversed(old[start:]), reversed(new[start:]))
    old_range, new_range = old[start : len(old) - suffix_length], new[start : len(new) - suffix_length]
    yield DiffPart("equal", "".join(old[:start]))
    is_short = max(len(old_range), len(new_range)) <= _MAX_COMPARED_TOKENS
    matches = SequenceMatcher(None, old_range, new_range).get_matching_blocks() if is_short else []
    old_index = new_index = 0
    # A match of a single token, such as "the", would only fragment a rewritten sentence.
    for old_start, new_start, size in [
        *(match for match in matches if match.size > 1),
        (len(old_range), len(new_range), 0),
    ]:
        yield DiffPart("removed", "".join(old_range[old_index:old_start]))
        yield DiffPart("added", "".join(new_range[new_index:new_start]))
        yield DiffPart("equal", "".join(old_range[old_start : old_start + size]))
        old_index, new_index = old_start + size, new_start + size
    yield DiffPart("equal", "".join(old[len(old) - suffix_length :]))
