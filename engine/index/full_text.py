"""BM25 over whole entries: their questions, and every passage of their answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from askwell.engine.arrays import Floats, Ints, KeyMap, sum_by_group
from askwell.engine.index.bm25 import Bm25Index
from askwell.engine.index.columns import ANSWER, QUESTION, IndexColumns
from askwell.engine.text.tokenization import WordType

K1, B = 2.0, 0.75
QUESTION_WEIGHT = 3  # of a word in every question of an entry, against 1 for a word in its answer
_MIN_HAN, _MAX_HAN = 0x3400, 0x9FFF


@dataclass(frozen=True)
class FullTextIndex:
    """Rows are entries. The weights omit the IDF, so that a query can apply one IDF to all segments."""

    bm25: Bm25Index
    average_length: Floats  # (1,)

    @classmethod
    def build(cls, columns: IndexColumns, row_texts: Sequence[str], base: Self | None) -> Self:
        from scipy.sparse import csc_array

        is_indexed = columns.word_type != WordType.STOP
        word_rows = np.repeat(np.arange(len(row_texts), dtype=np.int32), columns.row_word_count)
        bigram_rows, bigram_keys = extract_han_bigrams(row_texts)
        rows = np.concatenate([word_rows[is_indexed], bigram_rows])
        row_weights = np.select(
            [columns.row_type == QUESTION, columns.row_type == ANSWER],
            [QUESTION_WEIGHT / columns.entry_question_count[columns.row_entry], 1],
        ).astype(np.float32)
        keys, terms = np.unique(np.concatenate([columns.word_key[is_indexed], bigram_keys]), return_inverse=True)
        counts = csc_array((row_weights[rows], (columns.row_entry[rows], terms)), (len(columns.entry_id), len(keys)))
        counts.eliminate_zeros()  # from counter-examples
        lengths = sum_by_group(counts.indices, counts.data, len(columns.entry_id))
        average_length = base.average_length if base else np.maximum(lengths.mean(keepdims=True), 1)
        weights = counts.data / (counts.data + K1 * (1 - B + B * lengths[counts.indices] / average_length))
        entries = counts.indices.astype(np.int32)
        return cls(
            Bm25Index(KeyMap.from_keys(keys), counts.indptr, entries, weights.astype(np.float32)), average_length
        )


def extract_han_bigrams(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """Return each bigram's text index and key. Bigrams match where jieba segments a phrase in two ways."""
    code_points = np.frombuffer("\0".join(texts).encode("utf-32-le"), np.uint32)
    is_han = (code_points >= _MIN_HAN) & (code_points <= _MAX_HAN)
    starts = np.flatnonzero(is_han[:-1] & is_han[1:])
    text_indices = np.cumsum([len(text) + 1 for text in texts]).searchsorted(starts, "right")
    return text_indices.astype(np.int32), code_points[starts].astype(np.int64) << 16 | code_points[starts + 1]
