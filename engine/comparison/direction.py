"""Conflicts in direction: "from A to B" against "from B to A"."""

import re
from collections.abc import Iterator, Set
from itertools import pairwise

from askwell.engine.comparison.comparison import Comparison
from askwell.engine.comparison.term_alignment import Side
from askwell.engine.results import Conflict
from askwell.engine.text.terms import Tag
from askwell.engine.text.word_lists import INFINITIVE_HEADS, STOP_WORDS

MAX_EDIT_COUNT = 3
_SOURCE_MARKERS, _TARGET_MARKERS = {"from"}, {"to", "into", "onto"}
_SEPARATORS = STOP_WORDS | {" "}
_CHINESE_TARGET_MARKER = re.compile("(?<=.)[到至成为往入给换]+")


def find_direction_conflicts(comparison: Comparison) -> Iterator[Conflict]:
    if comparison.edit_count <= MAX_EDIT_COUNT:
        is_chinese = any(term.is_han for term in comparison.stored.terms)
        yield from (_find_in_chinese if is_chinese else _find_in_english)(comparison.query, comparison.stored)


def _find_in_english(query: Side, stored: Side) -> Iterator[Conflict]:
    def split_words(side: Side, markers: Set[str]) -> tuple[set[str], set[str]]:
        """Return the linked stored words that occur in `side` only after one of `markers`, and only elsewhere."""
        objects = _find_objects(side, markers)
        inside, outside = set[str](), set[str]()
        for index, link in side.links.items():
            if (term := stored.terms[link if side is query else index]).is_content:
                (inside if index in objects else outside).add(term.text)
        return inside - outside, outside - inside

    if not any(term.text in _TARGET_MARKERS for term in (*query.terms, *stored.terms)):
        return
    targets, others = split_words(query, _TARGET_MARKERS)
    stored_targets, stored_others = split_words(stored, _TARGET_MARKERS)
    new_targets, old_targets = targets & stored_others, stored_targets & others
    if (
        (new_targets and old_targets)
        or (new_targets and new_targets & split_words(stored, _SOURCE_MARKERS)[0])
        or (old_targets and old_targets & split_words(query, _SOURCE_MARKERS)[0])
    ):
        yield Conflict("direction", " ".join(sorted(new_targets)), " ".join(sorted(old_targets)))


def _find_objects(side: Side, markers: Set[str]) -> set[int]:
    """Return the indices of the noun phrases that follow one of `markers`."""
    indices = set()
    is_open, is_empty, previous_text = False, True, ""
    for index, term in enumerate(side.terms):
        if term.text in markers:
            is_open, is_empty = term.text != "to" or previous_text not in INFINITIVE_HEADS, True
        elif is_open and term.is_content and (term.tag, previous_text) != (Tag.VERB, "to"):
            indices.add(index)
            is_empty = False
        elif term.is_content or not is_empty:
            is_open = False
        previous_text = term.text
    return indices


def _find_in_chinese(query: Side, stored: Side) -> Iterator[Conflict]:
    """Compare character bigrams, because jieba often joins the marker to a neighbor, as in 改 / 成年 / 卡."""
    (sources, targets), (stored_sources, stored_targets) = _split_bigrams(query), _split_bigrams(stored)
    if (new_targets := targets & stored_sources) and (old_targets := stored_targets & sources):
        yield Conflict("direction", min(new_targets), min(old_targets))


def _split_bigrams(side: Side) -> tuple[set[str], set[str]]:
    """Return the bigrams that occur only before the first target marker, and only after it."""
    text = "".join(term.text if term.is_content or len(term.text) == 1 else " " for term in side.terms)
    parts = _CHINESE_TARGET_MARKER.split(text, maxsplit=1)
    if len(parts) < 2:
        return set(), set()
    before, after = ({a + b for a, b in pairwise(part) if {a, b}.isdisjoint(_SEPARATORS)} for part in parts)
    return before - after, after - before
