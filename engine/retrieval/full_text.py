"""Retrieving entries by the words in their answers, and choosing the passages that match a query."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from askwell.engine.arrays import Bools, Floats, Ints, KeyMap, compute_offsets
from askwell.engine.encoder.encoder import LAST_LAYER
from askwell.engine.index.full_text import extract_han_bigrams
from askwell.engine.index.index import Index, Query
from askwell.engine.text.tokenization import WordType

FUNCTION_WORD_WEIGHT = 0.3  # times its IDF
COVERAGE_WEIGHT = 0.5  # of a passage's share of the query's words, against its cosine


class TextQuery:
    """A query, weighted by the statistics of whole entries. `Query.weights` counts only their questions.

    `terms` are for BM25, and `idf` is parallel to them. The other arrays are parallel to `Query.words`.
    """

    def __init__(self, index: Index, query: Query) -> None:
        self.index, self.query = index, query
        content_keys = {term.key for term in query.terms if term.is_content}
        self.is_content = np.array([word.key in content_keys for word in query.words], bool)
        is_term = self.is_content if self.is_content.any() else query.word_types != WordType.STOP
        # Where all answers are short, a word that some question contains is better evidence there.
        self.terms: Ints = query.keys[is_term if index.document_ratio else is_term & (query.question_counts == 0)]
        if index.document_ratio and query.is_chinese:
            self.terms = np.union1d(self.terms, extract_han_bigrams([query.text])[1])
        self._term_counts = index.count_entries(self.terms) if len(self.terms) else self.terms
        self.has_matches = bool(np.count_nonzero(self._term_counts))

    @cached_property
    def idf(self) -> Floats:
        return np.log1p((self.index.entry_count - self._term_counts + 0.5) / (self._term_counts + 0.5))

    @cached_property
    def entry_counts(self) -> Ints:
        """How many entries contain each word."""
        return self.index.count_entries(self.query.keys)

    @cached_property
    def weights(self) -> Floats:
        """Their sum is 1."""
        # Stop words are not indexed, and are assumed to be in half of the entries.
        entry_count, is_stop_word = self.index.entry_count, self.query.word_types == WordType.STOP
        weights: Floats = np.log1p(entry_count / (np.where(is_stop_word, entry_count / 2, self.entry_counts) + 0.5))
        weights *= np.where(self.is_content, 1, FUNCTION_WORD_WEIGHT)
        return weights / max(float(weights.sum()), 1e-9)


@dataclass(frozen=True)
class PassageSelection:
    """Some passages of each entry, grouped by entry, best first."""

    rows: Ints
    counts: Ints  # (entries,)
    hits: Bools  # (rows, query words)


def select_passages(
    text_query: TextQuery, entries: Ints, limit: int, weights: Floats | None = None
) -> PassageSelection:
    """Return up to `limit` passages per entry. `weights` overrides `text_query.weights`."""
    columns, query = text_query.index.columns, text_query.query
    rows, counts = columns.get_passage_rows(entries)
    words, word_counts = columns.get_word_indices(rows)
    positions = KeyMap.from_keys(query.keys).get(columns.word_key[words], default=-1)
    hits = np.zeros((len(rows), len(query.keys) + 1), bool)  # the last column collects the other words
    hits[np.arange(len(rows)).repeat(word_counts), positions] = True
    hits = hits[:, :-1]
    if len(rows) == len(entries):
        return PassageSelection(rows, counts, hits)
    cosines = columns.get_row_vectors(rows)[:, LAST_LAYER] @ query.encoding.vectors[LAST_LAYER]
    coverage = hits @ (text_query.weights if weights is None else weights)
    order = np.lexsort((-(cosines + COVERAGE_WEIGHT * coverage), np.arange(len(entries)).repeat(counts)))
    order = order[np.arange(len(rows)) - compute_offsets(counts).repeat(counts) < limit]
    return PassageSelection(rows[order], np.minimum(counts, limit), hits[order])


def retrieve_text_rows(text_query: TextQuery, k: int) -> Ints:
    """Return the title row and the best passage row of each of BM25's top `k` entries."""
    index = text_query.index
    entries = index.search_full_text(text_query.terms, text_query.idf, k)
    passages = select_passages(text_query, entries, limit=1)
    return np.concatenate([index.columns.entry_first_row[entries], passages.rows])
