import math

import numpy as np

from askwell.engine.arrays import Floats, max_by_segment
from askwell.engine.encoder.encoder import LAST_LAYER, MIDDLE_LAYER
from askwell.engine.index.index import Index, Query
from askwell.engine.ranking.alignment import Alignment
from askwell.engine.ranking.passages import PassageMatch
from askwell.engine.retrieval.retriever import CandidateSet
from askwell.engine.text.tokenization import WordType


def compute_features(
    index: Index, query: Query, candidates: CandidateSet, alignment: Alignment, passages: PassageMatch
) -> dict[str, Floats]:
    """Return one value per candidate for each feature. docs/engine.md defines the features."""
    columns, entries = index.columns, candidates.entries
    idf = query.weights.tolist()
    weights = query.weights / max(sum(idf), 1e-9)
    content_weights = weights * (query.word_types != WordType.STOP)
    content_total = sum(content_weights.tolist())
    content_weights = content_weights / content_total if content_total else weights  # "who are you" is all stop words
    hits, cosines = alignment.hits, np.maximum(alignment.cosines, 0)
    answer_cosines = np.vecdot(columns.get_row_vectors(passages.best_rows), query.encoding.vectors).T

    stored_idf = index.compute_idf(alignment.stored_keys)
    stored_match = alignment.sum_by_candidate(stored_idf * alignment.stored_cosines)
    # An unmatched high-IDF word on each side indicates a substitution, such as one product name for another.
    query_mismatch = (~hits * (1 - cosines) * query.weights).max(axis=1, initial=0)
    word_mismatch = ~alignment.stored_in_query * (1 - alignment.stored_cosines) * stored_idf
    stored_mismatch = max_by_segment(word_mismatch * alignment.stored_frequencies, alignment.word_counts)
    max_mismatch = max(idf, default=1) * math.log1p(index.entry_count / 1.5)
    ones = np.ones(len(entries))

    return candidates.features | {
        "centroid_cosine": columns.get_centroids(entries) @ query.encoding.vectors[LAST_LAYER],
        "answer_cosine": answer_cosines[LAST_LAYER],
        "answer_mid_cosine": answer_cosines[MIDDLE_LAYER],
        "answer_soft_match": passages.best_cosines @ weights,
        "answer_exact_match": passages.best_hits @ weights,
        "query_soft_match": cosines @ content_weights,
        "query_exact_match": hits @ weights,
        "query_frequency": alignment.frequencies @ weights,
        "stored_soft_match": stored_match / (alignment.sum_by_candidate(stored_idf) + 1e-9),
        "word_substitution": query_mismatch * stored_mismatch / max_mismatch,
        "log_questions": np.log(columns.entry_question_count[entries]),
        "log_mean_questions": ones * math.log(index.question_count / index.entry_count),
        "inverse_length": ones / (1 + len(weights)),
    }
