"""Aligning the terms of a query with those of one stored question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from askwell.engine.text.dictionary import WordClass, get_lemma, get_syllables
from askwell.engine.text.formatting import count_common_prefix
from askwell.engine.text.pinyin import is_homophone
from askwell.engine.text.terms import Tag, Term

MAX_PHRASE_LENGTH = 4  # in terms, for compounds and acronyms
MIN_TYPO_LENGTH = 5
MAX_CONTRACTION_LENGTH = 4


@dataclass(frozen=True)
class Side:
    """One of two aligned texts."""

    terms: Sequence[Term]
    links: dict[int, int]  # from a term's index to that of its equivalent on the other side

    @cached_property
    def text(self) -> str:
        """The terms without separators."""
        return "".join(term.text for term in self.terms)

    @cached_property
    def unlinked(self) -> dict[int, Term]:
        return {index: term for index, term in enumerate(self.terms) if index not in self.links}

    def find_anchor(self, index: int, step: int) -> int | None:
        """Return the index of the nearest linked content term before (`step` -1) or after (1) `index`."""
        indices = range(index + step, len(self.terms) if step > 0 else -1, step)
        return next((other for other in indices if other in self.links and self.terms[other].is_content), None)


def align_terms(query_terms: Sequence[Term], stored_terms: Sequence[Term]) -> tuple[Side, Side]:
    """Link equal stems, then other spellings of one word, then synonyms."""
    query, stored = Side(query_terms, {}), Side(stored_terms, {})
    directions = (query, stored), (stored, query)
    for side, other in directions:
        indices = {term.stem: index for index, term in enumerate(other.terms)}
        side.links.update({index: indices[term.stem] for index, term in enumerate(side.terms) if term.stem in indices})
    for side, other in directions:
        for index, other_indices in list(_match_phrases(side, other)):
            side.links[index] = other_indices[0]
            for other_index in other_indices:
                if _is_spelled_by(other.terms[other_index], side):
                    other.links.setdefault(other_index, index)
    stored_indices = [index for index, term in enumerate(stored_terms) if term.is_content and index not in stored.links]
    for index, term in enumerate(query_terms):
        for stored_index in stored_indices if term.is_content and index not in query.links else ():
            if is_equivalent(term, stored_terms[stored_index]):
                query.links[index], stored.links[stored_index] = stored_index, index
    return query, stored


def _is_spelled_by(term: Term, side: Side) -> bool:
    """A part of a Chinese compound does not account for the rest: 银行 is in 招商银行, but not the reverse."""
    if not term.is_han or term.text in side.text:
        return True
    syllables = {syllable for character in side.text for syllable in get_syllables(character)}
    return all(character in side.text or not syllables.isdisjoint(get_syllables(character)) for character in term.text)


def is_equivalent(term: Term, stored_term: Term) -> bool:
    if Tag.NUMBER in (term.tag, stored_term.tag):
        return False
    if get_lemma(term.stem).is_synonym_of(get_lemma(stored_term.stem)):
        return True
    if term.is_han or term.text[0] != stored_term.text[0]:
        return False
    return _is_misspelled_or_abbreviated(term, stored_term) or _is_misspelled_or_abbreviated(stored_term, term)


def _is_misspelled_or_abbreviated(term: Term, original: Term) -> bool:
    is_unknown = get_lemma(term.stem).word_class == WordClass.UNKNOWN
    is_abbreviation = _is_abbreviation(term.text.removesuffix("s"), original.text, is_unknown)
    return is_abbreviation or (is_unknown and _is_typo(term.text, original.text))


def _is_abbreviation(short: str, full: str, is_unknown: bool) -> bool:
    """Match a clipping ("repo") or, if `short` is not a dictionary word, a contraction ("acct")."""
    if len(short) < 2 or len(full) < len(short) + 3:
        return False
    letters = iter(full)
    is_contraction = is_unknown and len(short) <= MAX_CONTRACTION_LENGTH and all(each in letters for each in short)
    is_compound = len(full) >= len(short) + 5 and get_lemma(full[len(short) :]).synsets  # as in "javascript"
    return is_contraction or (len(short) > 2 and full.startswith(short) and not is_compound)


def _is_typo(first: str, second: str) -> bool:
    """Whether one insertion, deletion, substitution or transposition turns `first` into `second`."""
    if max(len(first), len(second)) < MIN_TYPO_LENGTH:
        return False
    start = count_common_prefix(first, second)
    first, second = first[start:], second[start:]
    is_transposed = first[:2] == second[1::-1] and first[2:] == second[2:]
    return is_transposed or first[1:] in (second, second[1:]) or first == second[1:]


def _match_phrases(side: Side, other: Side) -> Iterator[tuple[int, range]]:
    """Yield each unlinked term that `other` segments differently or spells out, with its range in `other`."""
    for index, term in enumerate(side.terms):
        if index in side.links or term.is_stop_word:
            continue
        if term.is_han:
            if indices := _find_han_term(side, index, other):
                yield index, indices
        elif (
            term.is_content and len(term.text) > 1 and (len(term.text) <= MAX_PHRASE_LENGTH or term.text in other.text)
        ):
            for start in (start for start, other_term in enumerate(other.terms) if other_term.text[0] == term.text[0]):
                for stop in range(start + 2, min(start + MAX_PHRASE_LENGTH, len(other.terms)) + 1):
                    words = [other_term.text for other_term in other.terms[start:stop]]
                    is_acronym = other.terms[start].is_content and start not in other.links
                    if term.text == "".join(words) or (is_acronym and term.text == "".join(w[0] for w in words)):
                        yield index, range(start, stop)


def _find_han_term(side: Side, index: int, other: Side) -> range | None:
    """Find a term, or a homophone of it, among the characters of `other`. One character needs a matching neighbor."""
    text = side.terms[index].text
    if len(text) > 1:
        patterns = [("", text, "")]
    else:
        previous = side.terms[index - 1].text[-1] if index else ""
        following = side.terms[index + 1].text[0] if index + 1 < len(side.terms) else ""
        patterns = [pattern for pattern in ((previous, text, ""), ("", text, following)) if pattern[0] or pattern[2]]
    for prefix, _, suffix in patterns:
        pattern = prefix + text + suffix
        offset = other.text.find(pattern)
        if offset < 0 and side.terms[index].is_content and not set(pattern).isdisjoint(other.text):
            windows = (other.text[start : start + len(pattern)] for start in range(len(other.text)))
            offset = next((start for start, window in enumerate(windows) if is_homophone(pattern, window)), -1)
        length = len(text)
        if offset < 0 and length == 2 and (start := other.text.find(text[0])) >= 0:
            offset, length = start if text[1] in other.text[start + 2 : start + 4] else -1, 1  # 分期 is in 分12期
        if offset >= 0:
            owners = [position for position, term in enumerate(other.terms) for _ in term.text]
            return range(owners[offset + len(prefix)], owners[offset + len(prefix) + length - 1] + 1)
    return None
