"""Conflicts in numbers, units and codes."""

from collections.abc import Iterator

from askwell.engine.comparison.comparison import Comparison
from askwell.engine.comparison.term_alignment import Side
from askwell.engine.results import Conflict
from askwell.engine.text.dictionary import get_lemma
from askwell.engine.text.terms import Tag
from askwell.engine.text.word_lists import CHINESE_UNITS

MAX_SYMBOL_LENGTH = 2  # "$", "kg"


def find_number_conflicts(comparison: Comparison) -> Iterator[Conflict]:
    for stored_index, stored_term in comparison.dropped.items():
        for index, term in comparison.added.items() if stored_term.tag == Tag.NUMBER else ():
            is_in_digits = term.text == term.stem and stored_term.text == stored_term.stem
            if term.tag == Tag.NUMBER and (is_in_digits or _have_same_neighbor(comparison, index, stored_index)):
                yield Conflict("number", term.text, stored_term.text)


def find_unit_conflicts(comparison: Comparison) -> Iterator[Conflict]:
    """Find an equal number with another unit or currency, or in a code with other letters."""
    query, stored = comparison.query, comparison.stored
    for index, stored_index in query.links.items():
        if query.terms[index].tag != Tag.NUMBER or stored.terms[stored_index].key not in comparison.required_keys:
            continue
        is_code = _is_code(stored, stored_index)
        for step in (-1, 1):
            affix, stored_affix = comparison.added.get(index + step), comparison.dropped.get(stored_index + step)
            is_attached = bool(affix) and query.terms[max(index, index + step)].is_attached
            is_stored_attached = bool(stored_affix) and stored.terms[max(stored_index, stored_index + step)].is_attached
            if affix and stored_affix and not affix.is_han and affix.is_content and stored_affix.is_content:
                is_sibling = get_lemma(affix.stem).is_sibling_of(get_lemma(stored_affix.stem))
                is_symbol = max(len(affix.text), len(stored_affix.text)) <= MAX_SYMBOL_LENGTH
                if is_symbol or (is_attached and is_stored_attached) or (step > 0 and is_sibling):
                    yield Conflict("code" if is_code else "unit", affix.text, stored_affix.text)
            if is_code and step > 0 and is_attached != is_stored_attached:  # "RT-420" and "RT-420S"
                yield Conflict("code", affix.text if affix else "", stored_affix.text if stored_affix else "")
        unit, stored_unit = _find_chinese_unit(query, index), _find_chinese_unit(stored, stored_index)
        if unit and stored_unit and CHINESE_UNITS[unit] != CHINESE_UNITS[stored_unit]:
            yield Conflict("unit", unit, stored_unit)


def _is_code(side: Side, number_index: int) -> bool:
    return side.terms[number_index].is_attached and side.terms[number_index - 1].text.isalpha()


def _find_chinese_unit(side: Side, number_index: int) -> str | None:
    text = "".join(term.text for term in side.terms[number_index + 1 : number_index + 3]).removeprefix("个")
    return next((text[:length] for length in (3, 2, 1) if text[:length] in CHINESE_UNITS), None)


def _have_same_neighbor(comparison: Comparison, index: int, stored_index: int) -> bool:
    """Whether the adjacent terms start alike. "one" and 一 are often articles, so only their unit counts."""
    terms, stored_terms = comparison.query.terms, comparison.stored.terms
    is_article = "1" in (terms[index].stem, stored_terms[stored_index].stem)
    if _find_chinese_unit(comparison.query, index) and _find_chinese_unit(comparison.stored, stored_index):
        return True
    for step in (1,) if is_article else (-1, 1):
        if 0 <= index + step < len(terms) and 0 <= stored_index + step < len(stored_terms):
            term, stored_term = terms[index + step], stored_terms[stored_index + step]
            is_unit = step > 0 and get_lemma(term.stem).is_sibling_of(get_lemma(stored_term.stem))
            if is_unit or term.stem == stored_term.stem or (term.is_han and term.text[0] == stored_term.text[0]):
                return True
    return False
