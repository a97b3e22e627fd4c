"""Conflicts in the subject: a replaced noun, a product variant, or an omission that fits several entries."""

from collections.abc import Iterator
from functools import cache
from itertools import zip_longest

from askwell.engine.comparison.comparison import Comparison
from askwell.engine.comparison.term_alignment import Side
from askwell.engine.results import Conflict
from askwell.engine.text.dictionary import WordClass, get_lemma
from askwell.engine.text.numerals import CHINESE_NUMERAL
from askwell.engine.text.terms import Tag, Term
from askwell.engine.text.tokenization import create_word
from askwell.engine.text.word_lists import GENERIC_NOUNS

# A question that is reworded elsewhere too has usually replaced the noun with a synonym that the dictionary lacks.
MAX_EDIT_COUNT, MAX_NAME_EDIT_COUNT = 3, 4
MIN_FOREIGN_NAME_LENGTH = 4


def find_subject_conflicts(comparison: Comparison) -> Iterator[Conflict]:
    query, stored = comparison.query, comparison.stored
    if comparison.edit_count > MAX_NAME_EDIT_COUNT:
        return
    nouns = {index: term for index, term in comparison.added_content.items() if _is_new_noun(query, index, stored)}
    for stored_index, stored_term in comparison.dropped_content.items():
        for index, term in nouns.items() if nouns and _is_new_noun(stored, stored_index, query) else ():
            is_translatable = get_lemma(term.stem).synsets or len(term.text) < MIN_FOREIGN_NAME_LENGTH
            if term.is_han != stored_term.is_han and is_translatable:
                continue
            anchor_count = comparison.count_shared_anchors(index, stored_index)
            lemma, stored_lemma = get_lemma(term.stem), get_lemma(stored_term.stem)
            is_concrete = lemma.word_class == stored_lemma.word_class == WordClass.CONCRETE_NOUN
            if is_concrete or lemma.is_sibling_of(stored_lemma) or _is_name(comparison, stored_term):
                is_replaced = anchor_count > 0 or comparison.edit_count == 2
            else:
                is_replaced = anchor_count == 2 and comparison.edit_count <= MAX_EDIT_COUNT
            if is_replaced:
                yield Conflict("subject", term.text, stored_term.text)


def find_compound_conflicts(comparison: Comparison) -> Iterator[Conflict]:
    """Find Chinese compounds that differ only in a numeral or a concrete noun, as in 养猫 and 养狗."""
    for term in comparison.added_content.values() if comparison.edit_count <= MAX_EDIT_COUNT else ():
        for stored_term in comparison.dropped_content.values() if term.is_han else ():
            pairs = [pair for pair in zip_longest(term.text, stored_term.text, fillvalue="") if pair[0] != pair[1]]
            if len(pairs) == 1 and len(term.text) > 1:
                first, second = map(get_lemma, pairs[0])
                is_concrete = first.word_class == second.word_class == WordClass.CONCRETE_NOUN
                if all(map(CHINESE_NUMERAL.match, pairs[0])) or (is_concrete and not first.is_related_to(second)):
                    yield Conflict("subject", term.text, stored_term.text)


def find_variant_conflicts(comparison: Comparison) -> Iterator[Conflict]:
    """Find a modifier that turns a stored noun into something else: "Chime Pro doorbell", "router password"."""
    query, stored, names = comparison.query, comparison.stored, comparison.name_keys
    for index, term in comparison.added_content.items():
        noun_index, name_index = query.links.get(index + 1), query.links.get(index - 1)
        if noun_index is None or term.tag == Tag.VERB or (noun := stored.terms[noun_index]).key in names:
            continue
        between = stored.terms[name_index:noun_index] if name_index is not None else ()
        follows_name = between and noun.is_content and not term.is_han and all(other.key in names for other in between)
        is_concrete = get_lemma(term.stem).word_class == WordClass.CONCRETE_NOUN
        is_only_edit = comparison.edit_count == 1 and comparison.has_one_question
        if follows_name or (is_concrete and is_only_edit and noun.tag == Tag.NOUN):
            yield Conflict("variant", term.text, "")


def find_omitted_subject(comparison: Comparison) -> Term | None:
    """Return a stored noun or number that the query omits without putting anything in its place."""
    omitted = [
        term
        for index, term in comparison.dropped_content.items()
        if term.tag == Tag.NUMBER or _is_noun(comparison.stored, index)
    ]
    if all(map(is_generic, comparison.added_content.values())):
        return next(iter(omitted), None)
    if len(comparison.added_content) > 1 or any(_is_noun(comparison.query, i) for i in comparison.added_content):
        return None
    return next((term for term in omitted if term.tag == Tag.NUMBER or _is_name(comparison, term)), None)


def is_generic(term: Term) -> bool:
    return term.stem in _get_generic_stems()


def are_related(first: Term, second: Term) -> bool:
    if get_lemma(first.stem).is_related_to(get_lemma(second.stem)):
        return True
    if not (first.is_han and second.is_han):
        return False
    # Chinese compounds are head-final: 北京 and 南京 differ in the modifier, but 价格 and 价钱 only in the head.
    if first.text[-1] == second.text[-1]:
        return first.text in second.text or second.text in first.text
    is_enumerated = any(CHINESE_NUMERAL.search(term.text) for term in (first, second))  # as in 周六 and 周日
    is_name = get_lemma(first.stem).word_class == WordClass.NAME
    return not is_enumerated and not is_name and not set(first.text).isdisjoint(second.text)


def _is_name(comparison: Comparison, stored_term: Term) -> bool:
    return stored_term.key in comparison.name_keys or get_lemma(stored_term.stem).word_class == WordClass.NAME


def _is_noun(side: Side, index: int) -> bool:
    """Whether a term is a specific noun, an adjective in front of a noun, or the topic of a Chinese sentence."""
    term, following = side.terms[index], side.terms[index + 1 : index + 2]
    if term.tag == Tag.ADJECTIVE:
        is_noun = term.is_han or any(other.tag == Tag.NOUN for other in following)
    elif term.tag == Tag.VERB:
        is_first = index == 0 or (index == 1 and len(side.terms[0].text) == 1 and not side.terms[0].is_stop_word)
        is_noun = term.is_han and is_first and bool(following)
    else:
        is_noun = term.tag == Tag.NOUN
    return is_noun and not is_generic(term)


def _is_new_noun(side: Side, index: int, other: Side) -> bool:
    candidates = (term for term in other.unlinked.values() if term.is_content)
    return _is_noun(side, index) and not any(are_related(side.terms[index], term) for term in candidates)


@cache
def _get_generic_stems() -> frozenset[str]:
    return frozenset(create_word(word).stem for word in GENERIC_NOUNS)
