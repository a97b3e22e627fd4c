"""Building a query from a message, without the parts that do not say what is asked."""

from dataclasses import replace

import numpy as np

from askwell.engine.comparison.subjects import is_generic
from askwell.engine.index.index import Index, Query
from askwell.engine.text.boilerplate import remove_courtesies, remove_identifiers, split_clauses
from askwell.engine.text.normalization import fold_text
from askwell.engine.text.pinyin import convert_pinyin
from askwell.engine.text.terms import Term, extract_terms
from askwell.engine.text.utterances import is_question

MAX_CLAUSES = 24


def clean_message(index: Index, message: str) -> str:
    """Return `message` folded, without courtesies, and with pinyin as Han characters."""
    text = remove_courtesies(fold_text(message))
    if not index.has_chinese:
        return text
    return convert_pinyin(text, index.lexicon.get_word_frequencies, lambda word: _is_in_faq(index, word))


def build_clean_query(index: Index, text: str) -> Query:
    """Identifiers that the FAQ lacks are hidden from retrieval, but kept as terms: one may be another error code."""
    remainder = remove_identifiers(text, lambda identifier: _is_in_faq(index, identifier))
    query = index.build_query(remainder)
    clauses = _parse_clauses(index, remainder)
    questions = [keys for clause, keys in clauses.items() if is_question(clause)]
    return replace(
        query,
        terms=query.terms if remainder == text else _extract_terms(index, text),
        focus_keys=frozenset().union(*questions) if len(questions) < len(clauses) else frozenset(),
    )


def select_clause(index: Index, text: str) -> str | None:
    """Return the clause of `text` that is most likely the request, if it has several.

    A question takes precedence over a statement, which may only narrate. Ties go to the later clause.
    """
    clauses = _parse_clauses(index, text)
    weights = {}
    for clause in reversed([clause for clause in clauses if is_question(clause)] or list(clauses)):
        keys = np.array(list(clauses[clause]), np.int64)
        is_known = index.get_document_frequency(keys) > 0
        weights[clause] = index.compute_idf(keys) @ is_known * is_known.mean()
    return max(weights, key=weights.__getitem__) if any(weights.values()) else None


def _parse_clauses(index: Index, text: str) -> dict[str, set[int]]:
    """Return the keys of each clause's specific words. A text of one clause gives none."""
    clauses = split_clauses(text)[-MAX_CLAUSES:]
    parsed = {
        clause: {term.key for term in _extract_terms(index, clause) if term.is_content and not is_generic(term)}
        for clause in map(remove_courtesies, clauses if len(clauses) > 1 else ())
    }
    return {clause: keys for clause, keys in parsed.items() if keys}


def _extract_terms(index: Index, text: str) -> list[Term]:
    return extract_terms(index.lexicon, index.lexicon.tokenize_text(index.lexicon.replace_synonyms(text)))


def _is_in_faq(index: Index, text: str) -> bool:
    words = index.lexicon.tokenize_text(index.lexicon.replace_synonyms(text)).words
    keys = np.array([word.key for word in words], np.int64)
    return bool((index.get_document_frequency(keys) + index.count_entries(keys)).all())
