"""Conflicts in polarity: antonyms, negations, and requests to decline or undo something."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

from askwell.engine.comparison.comparison import Comparison
from askwell.engine.results import Conflict
from askwell.engine.text.dictionary import get_lemma
from askwell.engine.text.terms import Tag, Term
from askwell.engine.text.tokenization import create_word
from askwell.engine.text.word_lists import ANTONYM_CHARACTERS, ANTONYMS, REFUSALS, REVERSAL_VERBS

MAX_EDIT_COUNT = 4  # in a longer rewording, an antonym or a negation is usually part of the narrative
MAX_OBJECT_DISTANCE = 4  # in terms, from a refusal to what it refuses

_OPPOSITE_CHARACTERS = sorted((pair[index], pair[1 - index]) for pair in ANTONYM_CHARACTERS for index in (0, 1))

type Phrases = list[tuple[str, ...]]


def find_antonym_conflicts(comparison: Comparison) -> Iterator[Conflict]:
    if comparison.edit_count > MAX_EDIT_COUNT:
        return
    query, stored = comparison.query.terms, comparison.stored.terms
    for term in comparison.added.values():
        for phrases, opposites in _index_antonyms().get(term.stem, ()):
            phrase = _find_phrase([phrase for phrase in phrases if term.stem in phrase], query)
            opposite = _find_phrase(opposites, stored)
            if phrase and opposite and not _find_phrase(opposites, query) and not _find_phrase(phrases, stored):
                yield Conflict("opposite", phrase, opposite)
    if _is_negated(query) == _is_negated(stored):  # "not valid" and "invalid" agree
        for index, term in comparison.added.items():
            for stored_index, stored_term in comparison.dropped.items():
                if _are_antonyms(term, stored_term) and comparison.count_shared_anchors(index, stored_index):
                    yield Conflict("opposite", term.text, stored_term.text)


def find_antonym_character_conflicts(comparison: Comparison) -> Iterator[Conflict]:
    """Find opposite characters next to an equal one, as in 上班 and 下班, regardless of segmentation."""
    text, stored_text = comparison.query.text, comparison.stored.text
    if comparison.edit_count > MAX_EDIT_COUNT or text.isascii():
        return
    added_characters = {character for term in comparison.added.values() for character in term.text}
    for character, opposite in _OPPOSITE_CHARACTERS:
        for bigram in map("".join, pairwise(text)) if character in added_characters else ():
            swapped = bigram.replace(character, opposite)
            if swapped in stored_text and swapped not in text and bigram not in stored_text:
                yield Conflict("opposite", bigram, swapped)


def find_negation_conflicts(comparison: Comparison) -> Iterator[Conflict]:
    """Most negations are incidental ("I don't know how"), so one counts only if nothing else differs."""
    is_reworded = comparison.edit_count or any(
        term.tag == Tag.FUNCTION and not term.is_stop_word for term in comparison.added.values()
    )
    if not is_reworded and _is_negated(comparison.query.terms) != _is_negated(comparison.stored.terms):
        yield from (Conflict("negation", term.text, "") for term in comparison.added.values() if term.is_negation)
        yield from (Conflict("negation", "", term.text) for term in comparison.dropped.values() if term.is_negation)


def find_negated_word_conflicts(comparison: Comparison) -> Iterator[Conflict]:
    """Find a Chinese word that is another with a negative prefix, as in 不满 and 满."""
    if comparison.edit_count <= MAX_EDIT_COUNT:
        for terms, other in (comparison.added, comparison.stored), (comparison.dropped, comparison.query):
            for term in terms.values():
                if (
                    term.is_content
                    and term.text[0] in "不未非无"
                    and term.text[1:] in other.text
                    and not _is_negated(other.terms)
                ):
                    texts = term.text, term.text[1:]
                    yield Conflict("opposite", *(texts if other is comparison.stored else texts[::-1]))


def find_refusal_conflicts(comparison: Comparison) -> Iterator[Conflict]:
    """Find a query that declines or undoes what the stored question asks for."""
    query, stored = comparison.query, comparison.stored
    if comparison.edit_count > MAX_EDIT_COUNT or _is_negated(stored.terms):
        return
    reversals = [index for index, term in enumerate(stored.terms) if term.stem in _get_reversal_stems()]
    if any(index not in stored.links for index in reversals):
        return  # "I don't want the newsletter" agrees with "cancel the newsletter"
    for index, term in comparison.added.items():
        phrase = ("" if term.is_han else " ").join(other.text for other in query.terms[index : index + 2])
        is_refusal = (term.is_negation and term.text in REFUSALS) or (phrase in REFUSALS and not term.is_stop_word)
        is_undoing = term.stem in _get_reversal_stems() and index in comparison.added_content and not reversals
        # A replaced verb is usually a synonym, as in "hide" and "remove", unless the object is all that remains.
        if is_refusal or (is_undoing and len(comparison.dropped_content) <= 1 == len(comparison.added_content)):
            anchor = query.find_anchor(index, 1)
            if anchor is not None and anchor - index <= MAX_OBJECT_DISTANCE:
                yield Conflict("negation", term.text, "")


def _is_negated(terms: Sequence[Term]) -> bool:
    return any(term.tag == Tag.NEGATION for term in terms)


def _are_antonyms(first: Term, second: Term) -> bool:
    if not first.is_content or not second.is_content:
        return False
    shorter, longer = sorted((first.stem, second.stem), key=len)
    is_prefixed = longer.endswith(shorter) and longer.removesuffix(shorter) in ("un", "de", "dis", "non")
    return is_prefixed or get_lemma(first.stem).is_antonym_of(get_lemma(second.stem))


def _find_phrase(phrases: Phrases, terms: Sequence[Term]) -> str:
    """Return the first phrase whose words all occur in `terms`, as it is spelled there, or ""."""
    texts = {term.stem: term.text for term in terms}
    return next((" ".join(map(texts.__getitem__, phrase)) for phrase in phrases if texts.keys() >= set(phrase)), "")


@cache
def _index_antonyms() -> dict[str, list[tuple[Phrases, Phrases]]]:
    """Map each stem in `ANTONYMS` to the phrases of its side and those of the opposite side."""
    pairs: dict[str, list[tuple[Phrases, Phrases]]] = {}
    for pair in ANTONYMS:
        sides = [[tuple(create_word(word).stem for word in text.split()) for text in side.split(",")] for side in pair]
        for phrases, opposites in (sides, sides[::-1]):
            for stem in {stem for phrase in phrases for stem in phrase}:
                pairs.setdefault(stem, []).append((phrases, opposites))
    return pairs


@cache
def _get_reversal_stems() -> frozenset[str]:
    return frozenset(create_word(word).stem for word in REVERSAL_VERBS)
