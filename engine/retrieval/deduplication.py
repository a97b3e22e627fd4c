"""Removing equivalent entries, which would otherwise split the softmax probability."""

import numpy as np

from askwell.engine.arrays import Bools, Floats, Ints
from askwell.engine.encoder.encoder import LAST_LAYER
from askwell.engine.index.columns import IndexColumns

MIN_QUESTION_COSINE, MIN_ANSWER_COSINE = 0.7, 0.65  # between translations


def may_have_duplicates(columns: IndexColumns, entries: Ints, in_query_language: Bools) -> bool:
    """A quick test, which is false for most queries."""
    has_both_languages = len(set(in_query_language.tolist())) > 1
    return has_both_languages or len(set(columns.entry_answer_key[entries].tolist())) < len(entries)


def find_duplicates(columns: IndexColumns, entries: Ints, query_cosines: Floats, in_query_language: Bools) -> Bools:
    """Mask all but the nearest entry per answer, and translations of entries in the query's language."""
    order = np.argsort(-(query_cosines + in_query_language), kind="stable")
    _, first_indices = np.unique(columns.entry_answer_key[entries][order], return_index=True)
    is_duplicate = np.ones(len(entries), bool)
    is_duplicate[order[first_indices]] = False
    if in_query_language.any() and not in_query_language.all():
        sources, targets = entries[~in_query_language], entries[in_query_language]
        question_cosines = columns.get_centroids(sources) @ columns.get_centroids(targets).T
        source_answers = columns.get_row_vectors(columns.entry_answer_row[sources])[:, LAST_LAYER]
        answer_cosines = source_answers @ columns.get_row_vectors(columns.entry_answer_row[targets])[:, LAST_LAYER].T
        similarity = question_cosines + answer_cosines
        is_mutual_best = (similarity == similarity.max(axis=0)) & (similarity == similarity.max(axis=1, keepdims=True))
        is_similar = (question_cosines >= MIN_QUESTION_COSINE) & (answer_cosines >= MIN_ANSWER_COSINE)
        is_duplicate[~in_query_language] |= (is_mutual_best & is_similar).any(axis=1)
    return is_duplicate
