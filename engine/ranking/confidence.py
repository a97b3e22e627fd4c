"""Keyword confidence: how well a query's words support an answer."""

import numpy as np

from askwell.engine.arrays import Bools, Floats
from askwell.engine.comparison.comparison import Comparison
from askwell.engine.comparison.subjects import are_related, find_omitted_subject, is_generic
from askwell.engine.index.index import Index, Query
from askwell.engine.results import Confidence, Conflict, Keyword, compute_mean_credit
from askwell.engine.text.terms import Tag, Term

COMMON_WORD_RATIO = 0.6
ZERO_CREDIT_COSINE, FULL_CREDIT_COSINE = 0.05, 0.45
MINOR_WORD_WEIGHT = 0.1  # times its IDF, which in a small FAQ does not tell it from a keyword
MAX_CONFLICT_CONFIDENCE = 0.5


def compute_exact_confidence(is_hit: Bools, is_common: Bools) -> float:
    """Apply the published formula to the query's unique words."""
    common_count = int(np.count_nonzero(is_common))
    if hit_count := int(np.count_nonzero(is_hit & ~is_common)):
        return hit_count / (len(is_common) - common_count)
    return common_count / len(is_common) if len(is_common) else 0.0


def compute_confidence(
    index: Index, query: Query, is_hit: Bools, cosines: Floats, comparison: Comparison | None, conflict: Conflict | None
) -> Confidence:
    # A missed word gets partial credit for its cosine to the candidate's most similar word.
    hits, weights = is_hit.tolist(), query.weights.tolist()
    partial_credits = ((cosines - ZERO_CREDIT_COSINE) / (FULL_CREDIT_COSINE - ZERO_CREDIT_COSINE)).tolist()
    credits = [1.0 if hit else min(max(credit, 0.0), 1.0) for hit, credit in zip(hits, partial_credits, strict=True)]
    content_keys = {term.key for term in query.terms if term.is_content}
    # A generic noun is a keyword only in place of a stored one, as in "change my number" and "change my email".
    is_complete = not comparison or not find_omitted_subject(comparison)
    keyword_keys = {term.key for term in query.terms if _is_keyword(term) and not (is_complete and is_generic(term))}
    matched_keys = content_keys - _find_missed_keys(comparison) if comparison else set()
    narrative_keys = comparison.find_narrative_keys() if comparison else set()
    for position, word in enumerate(query.words):
        if conflict and word.text in conflict.query_text.split():
            credits[position] = 0.0
        elif word.key in matched_keys:
            credits[position] = 1.0
        elif word.key in narrative_keys:
            weights[position] = 0.0
        elif content_keys and word.key not in keyword_keys:
            weights[position] *= MINOR_WORD_WEIGHT
    keywords = tuple(map(Keyword, [word.text for word in query.words], hits, credits, weights, strict=True))
    soft_confidence = compute_mean_credit(keywords)
    is_common = query.question_counts > COMMON_WORD_RATIO * index.question_count
    return Confidence(
        min(soft_confidence, MAX_CONFLICT_CONFIDENCE) if conflict else soft_confidence,
        compute_exact_confidence(is_hit, is_common),
        keywords,
        conflict,
    )


def build_zero_confidence(query: Query) -> Confidence:
    weighted_words = zip(query.words, query.weights.tolist(), strict=True)
    return Confidence(keywords=tuple(Keyword(word.text, False, 0.0, weight) for word, weight in weighted_words))


def _is_keyword(term: Term) -> bool:
    """A number or a currency sign matters only in a conflict. Otherwise it is a quantity, a date or an identifier."""
    return term.is_content and term.tag != Tag.NUMBER and term.text[0].isalpha()


def _find_missed_keys(comparison: Comparison) -> set[int]:
    stored_terms = [term for term in comparison.stored.unlinked.values() if term.is_content]
    terms = comparison.added_content.values()
    return {term.key for term in terms if not any(are_related(term, stored_term) for stored_term in stored_terms)}
