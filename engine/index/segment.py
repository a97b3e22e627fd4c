"""An immutable, searchable group of entries."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from askwell.engine.arrays import Ints, KeyMap, expand_ranges
from askwell.engine.index.bm25 import Bm25Index
from askwell.engine.index.columns import IndexColumns
from askwell.engine.index.full_text import FullTextIndex
from askwell.engine.index.ngrams import NgramVectorizer


def compute_pair_keys(entry_fingerprints: Ints, word_keys: Ints) -> Ints:
    """Hash (entry, word) pairs. An edit changes the fingerprint, so the entry's old words never match."""
    return entry_fingerprints ^ word_keys


@dataclass(frozen=True)
class TermCounts:
    questions: KeyMap  # word -> number of questions that contain it
    entries: KeyMap  # word -> number of entries with such a question
    pairs: KeyMap  # (entry, word) -> number of that entry's questions that contain it

    @classmethod
    def build(cls, columns: IndexColumns, entries: Ints) -> Self:
        rows = expand_ranges(columns.entry_first_row[entries], columns.entry_question_count[entries])
        words, counts = columns.get_word_indices(rows)
        keys, rows = columns.word_key[words], np.repeat(rows, counts)
        _, unique_per_row = np.unique(keys + rows, return_index=True)
        keys, rows = keys[unique_per_row], rows[unique_per_row]
        pairs = compute_pair_keys(columns.entry_fingerprint[columns.row_entry[rows]], keys)
        _, unique_per_entry = np.unique(pairs, return_index=True)
        return cls(KeyMap.count_keys(keys), KeyMap.count_keys(keys[unique_per_entry]), KeyMap.count_keys(pairs))


@dataclass(frozen=True)
class Segment:
    columns: IndexColumns
    term_counts: TermCounts
    bm25: Bm25Index
    full_text: FullTextIndex
    vectorizer: NgramVectorizer
    rows_by_question: KeyMap  # keyed by the hash of the normalized text
