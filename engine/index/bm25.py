"""BM25 as an inverted index: rank-bm25's statistics, precomputed as a sparse matrix of term weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import NamedTuple, Self

import numpy as np
from rank_bm25 import BM25Okapi

from askwell.engine.arrays import Floats, Ints, KeyMap, mark_run_starts, select_top_k

# After MAX_SCANNED_POSTINGS, a query's more frequent terms only rescore the top rows of its rarer terms.
MAX_SCANNED_POSTINGS = 16_000
MAX_RESCORED_ROWS = 512


class Bm25Statistics(BM25Okapi):  # type: ignore[misc]
    """rank-bm25 with Lucene's IDF, because Okapi's is zero or negative on a small FAQ."""

    def __init__(self, corpus: Sequence[Sequence[int]], base_size: int = 0, base_counts: KeyMap | None = None) -> None:
        """The IDF includes a base index of `base_size` documents, with document frequencies `base_counts`."""
        self._base_size, self._base_counts = base_size, base_counts
        super().__init__(corpus)

    def _calc_idf(self, nd: Mapping[int, int]) -> None:
        frequencies: Ints = np.fromiter(nd.values(), np.int64)
        if self._base_counts:
            frequencies = frequencies + self._base_counts.get(np.fromiter(nd, np.int64))
        idf = np.log1p((self.corpus_size + self._base_size - frequencies + 0.5) / (frequencies + 0.5))
        self.idf = dict(zip(nd, idf, strict=True))


class _Posting(NamedTuple):
    rows: Ints  # sorted
    weights: Floats
    factor: float

    def score_rows(self, rows: Ints) -> Floats:
        indices = self.rows[:-1].searchsorted(rows)
        return np.where(self.rows[indices] == rows, self.weights[indices] * self.factor, 0)


@dataclass(frozen=True)
class Bm25Index:
    """A compressed sparse column matrix of shape (rows, terms)."""

    columns: KeyMap
    offsets: Ints
    rows: Ints
    weights: Floats

    @classmethod
    def build(cls, okapi: Bm25Statistics, rows: Ints) -> Self:
        """`rows` has the row index of each document in the corpus."""
        from scipy.sparse import csc_array

        columns = KeyMap.from_keys(np.fromiter(okapi.idf, np.int64))
        terms = columns.get(np.fromiter(chain.from_iterable(okapi.doc_freqs), np.int64))
        counts = np.fromiter(chain.from_iterable(document.values() for document in okapi.doc_freqs), np.float32)
        documents = np.repeat(np.arange(len(rows)), [len(document) for document in okapi.doc_freqs])
        lengths = np.array(okapi.doc_len)[documents] / (okapi.avgdl or 1)
        saturation = counts * (okapi.k1 + 1) / (counts + okapi.k1 * (1 - okapi.b + okapi.b * lengths))
        weights = (np.fromiter(okapi.idf.values(), float)[terms] * saturation).astype(np.float32)
        matrix = csc_array((weights, (rows[documents], terms)), shape=(rows[-1] + 1, len(okapi.idf)))
        return cls(columns, matrix.indptr, matrix.indices.astype(np.int32), matrix.data)

    def search(self, terms: Ints, k: int, factors: Floats | None = None) -> tuple[Ints, Floats]:
        """Return up to `k` rows that contain any of `terms`, and their scores. `factors` scales each term's weights."""
        if not (postings := self._get_postings(terms, factors)):
            return np.zeros(0, np.int32), np.zeros(0)
        postings.sort(key=lambda posting: len(posting.rows))
        totals = accumulate(len(posting.rows) for posting in postings)
        scanned_count = max(1, sum(total <= MAX_SCANNED_POSTINGS for total in totals))
        scanned, postings = postings[:scanned_count], postings[scanned_count:]
        rows = np.concatenate([posting.rows[:MAX_SCANNED_POSTINGS] for posting in scanned])
        weights = np.concatenate([posting.weights[:MAX_SCANNED_POSTINGS] * posting.factor for posting in scanned])
        rows, scores = _sum_by_row(rows, weights) if len(scanned) > 1 else (rows, weights.astype(float))
        if postings:
            rescored = select_top_k(scores, MAX_RESCORED_ROWS)
            rows = rows[rescored]
            scores = scores[rescored] + sum(posting.score_rows(rows) for posting in postings)
        top_indices = select_top_k(scores, k)
        return rows[top_indices], scores[top_indices]

    def score_rows(self, terms: Ints, rows: Ints, factors: Floats | None = None) -> Floats:
        """A row that is not in this index scores 0."""
        rows = rows.astype(self.rows.dtype)  # or `searchsorted` would convert each posting list
        return sum((posting.score_rows(rows) for posting in self._get_postings(terms, factors)), np.zeros(len(rows)))

    def count_rows(self, terms: Ints) -> Ints:
        """Return how many rows contain each of `terms`."""
        columns = self.columns.get(terms, default=-1)
        return np.where(columns >= 0, self.offsets[columns + 1] - self.offsets[columns], 0)

    def count_terms(self, rows: Ints) -> KeyMap:
        """Map each term to the number of `rows` that contain it. This scans the whole index, unless `rows` is empty."""
        positions = np.flatnonzero(np.isin(self.rows, rows)) if len(rows) else rows
        terms = np.empty_like(self.columns.keys)
        terms[self.columns.values] = self.columns.keys
        return KeyMap.count_keys(terms[self.offsets.searchsorted(positions, "right") - 1])

    def _get_postings(self, terms: Ints, factors: Floats | None) -> list[_Posting]:
        columns = self.columns.get(terms, default=-1)
        term_factors = [1.0] * len(terms) if factors is None else factors.tolist()
        spans = zip(self.offsets[columns].tolist(), self.offsets[columns + 1].tolist(), term_factors, strict=True)
        # The span of an unknown term, whose column is -1, ends at 0.
        return [
            _Posting(self.rows[start:end], self.weights[start:end], factor)
            for start, end, factor in spans
            if start < end
        ]


def _sum_by_row(rows: Ints, weights: Floats) -> tuple[Ints, Floats]:
    order = rows.argsort(kind="stable")  # merges the sorted posting lists
    rows = rows[order]
    [starts] = mark_run_starts(rows).nonzero()
    return rows[starts], np.add.reduceat(weights[order], starts, dtype=float)
