"""Retrieving a query's candidate entries, each with its most similar rows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from askwell.engine.arrays import Floats, Ints, max_by_segment, sum_by_group
from askwell.engine.index.columns import COUNTER_EXAMPLE, QUESTION
from askwell.engine.index.index import Index, Query
from askwell.engine.retrieval.deduplication import find_duplicates, may_have_duplicates
from askwell.engine.retrieval.full_text import TextQuery, retrieve_text_rows
from askwell.engine.retrieval.kernel_ridge import fit_kernel_ridge

MAX_CANDIDATES = 10
BM25_TOP_K, VECTOR_TOP_K = 12, 40
BM25_ONLY_TOP_K = 64  # without an encoder
FULL_TEXT_TOP_K = 8  # entries
FULL_TEXT_WEIGHT = 0.3  # of BM25's best entry, against a ridge prediction, in choosing the candidates
MAX_ROWS_PER_CANDIDATE = 6  # for word alignment


@dataclass(frozen=True)
class CandidateSet:
    entries: Ints
    rows: Ints  # question rows, grouped by entry, in descending similarity
    row_counts: Ints
    features: dict[str, Floats]  # each (entries,)
    text_query: TextQuery


def retrieve_by_ridge(index: Index, query: Query) -> CandidateSet | None:
    columns, text_query = index.columns, TextQuery(index, query)
    rows, entries, counts = _retrieve_rows(text_query)
    if not len(rows):
        return None
    fit = fit_kernel_ridge(index, rows, query)
    row_types, row_groups = columns.row_type[rows], np.arange(len(entries)).repeat(counts)
    is_positive = row_types != COUNTER_EXAMPLE  # a counter-example's coefficient counts for no entry
    priorities = predictions = sum_by_group(row_groups, fit.coefficients * is_positive)
    if text_query.has_matches:
        text_scores = index.score_full_text(text_query.terms, text_query.idf, entries)
        priorities = predictions + FULL_TEXT_WEIGHT * text_scores / text_scores.max(initial=1e-9)
    top_groups = (-priorities).argsort(kind="stable")[:MAX_CANDIDATES]
    similarities = np.array([fit.cosines[0], fit.cosines[-1], fit.similarity, fit.similarity])
    similarities[:3] *= is_positive
    similarities[3] *= ~is_positive
    max_cosine, max_ngram_cosine, max_positive, max_negative = max_by_segment(similarities.T, counts)[top_groups].T
    features = {
        "ridge": predictions[top_groups],
        "max_cosine": max_cosine,
        "max_ngram_cosine": max_ngram_cosine,
        "counter_example": (max_negative > np.maximum(max_positive, 0)).astype(float),
    }
    order = (-fit.similarity).argsort(kind="stable")
    order = order[row_types[order] == QUESTION]
    rows_by_group: dict[int, list[int]] = {group: [] for group in top_groups.tolist()}
    for group, row in zip(row_groups[order].tolist(), rows[order].tolist(), strict=True):
        if group in rows_by_group and len(rows_by_group[group]) < MAX_ROWS_PER_CANDIDATE:
            rows_by_group[group].append(row)
    return _build_candidate_set(index, entries[top_groups], rows_by_group.values(), features, text_query)


def _retrieve_rows(text_query: TextQuery) -> tuple[Ints, Ints, Ints]:
    """Return the rows that any search finds, grouped by entry; their entries; and each entry's row count."""
    index, query = text_query.index, text_query.query
    bm25_rows, _ = index.search_bm25(query.sequence, BM25_TOP_K if index.encoder.width else BM25_ONLY_TOP_K)
    text_rows = retrieve_text_rows(text_query, FULL_TEXT_TOP_K).tolist() if text_query.has_matches else []
    vector_rows, cosines = index.search_vectors(query, VECTOR_TOP_K)
    cosines_by_row = dict.fromkeys(bm25_rows.tolist() + text_rows, 0.0)
    cosines_by_row.update(zip(vector_rows.tolist(), cosines.tolist(), strict=True))
    rows = np.array(sorted(cosines_by_row), np.int64)
    counts_by_entry = Counter(index.columns.row_entry[rows].tolist())
    entries, counts = np.array([list(counts_by_entry), list(counts_by_entry.values())], np.int64)
    in_query_language = index.matches_language(entries, query)
    if not may_have_duplicates(index.columns, entries, in_query_language):
        return rows, entries, counts
    entry_cosines = max_by_segment(np.array([cosines_by_row[row] for row in rows.tolist()]), counts)
    is_unique = ~find_duplicates(index.columns, entries, entry_cosines, in_query_language)
    return rows[is_unique.repeat(counts)], entries[is_unique], counts[is_unique]


def retrieve_by_bm25(index: Index, query: Query) -> CandidateSet | None:
    """Return the entries of BM25's top rows, as in Qiu et al. (2017)."""
    rows, scores = index.search_bm25(query.sequence, MAX_CANDIDATES)
    order = np.lexsort((rows, -scores))
    order = order[index.columns.row_type[rows[order]] == QUESTION]
    rows, scores = rows[order], scores[order]
    if not len(rows):
        return None
    row_entries = index.columns.row_entry[rows]
    first_indices = np.sort(np.unique(row_entries, return_index=True)[1])
    entries, features = row_entries[first_indices], {"bm25": scores[first_indices]}
    rows_by_entry = [rows[row_entries == entry].tolist() for entry in entries]
    return _build_candidate_set(index, entries, rows_by_entry, features, TextQuery(index, query))


def retrieve_entry(index: Index, query: Query, entry: int) -> CandidateSet:
    return _build_candidate_set(index, np.array([entry]), [[]], {}, TextQuery(index, query))


def _build_candidate_set(
    index: Index, entries: Ints, rows_by_entry: Iterable[list[int]], features: dict[str, Floats], text_query: TextQuery
) -> CandidateSet:
    # An entry with no retrieved question row is represented by its first questions.
    row_lists = [
        rows or index.columns.get_question_rows(entries[position : position + 1], MAX_ROWS_PER_CANDIDATE).tolist()
        for position, rows in enumerate(rows_by_entry)
    ]
    all_rows = np.array([row for rows in row_lists for row in rows])
    return CandidateSet(entries, all_rows, np.array(list(map(len, row_lists))), features, text_query)
