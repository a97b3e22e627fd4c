"""Hashed character n-gram TF-IDF, which tolerates typos and inconsistent jieba segmentation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from askwell.engine.arrays import Floats, Ints, mark_run_starts

_BUCKET_BITS = 20
BUCKET_COUNT = 1 << _BUCKET_BITS  # for document frequencies
DIMENSION = 2048  # buckets share a column with random signs, so that collisions cancel in expectation
_BATCH_SIZE = 5000
_SIZES = np.array([1, 2, 3, 4, 7])  # 1 is for Han only, 2 for any script, the rest for non-Han; 7 spans two words
_MAX_SIZE = int(_SIZES[-1])
_OFFSETS = np.arange(_MAX_SIZE)[:, None]
# The coefficients of a polynomial hash modulo 2**64, one row per n-gram size.
_HASH_COEFFICIENTS = np.array(
    [[pow(0x9E3779B97F4A7C15, n - i, 2**64) if i < n else 0 for i in range(_MAX_SIZE)] for n in _SIZES.tolist()],
    np.uint64,
)
_MIN_HAN_CODE_POINT = 0x2E80


@dataclass(frozen=True)
class Ngrams:
    """Concatenated sparse unit vectors."""

    counts: Ints
    columns: Ints
    weights: Floats

    def to_dense(self, dimension: int = DIMENSION, extra_row_count: int = 0) -> Floats:
        """`dimension` must be a power of two."""
        vectors = np.zeros((len(self.counts) + extra_row_count, dimension), np.float32)
        indices = np.arange(0, len(self.counts) * dimension, dimension).repeat(self.counts)
        indices += self.columns & (dimension - 1)
        np.add.at(vectors.ravel(), indices, self.weights.astype(np.float32))
        return vectors


@dataclass(frozen=True)
class NgramVectorizer:
    idf: Floats  # (BUCKET_COUNT,). An unseen n-gram has the maximum, and counts towards a query's norm

    @classmethod
    def fit(cls, normalized_texts: Sequence[str]) -> Self:
        document_frequency = np.zeros(BUCKET_COUNT)
        for start in range(0, len(normalized_texts), _BATCH_SIZE):
            _, buckets = _hash_ngrams(normalized_texts[start : start + _BATCH_SIZE])
            document_frequency += np.bincount(buckets, minlength=BUCKET_COUNT)
        return cls(((np.log((1 + len(normalized_texts)) / (1 + document_frequency)) + 1) ** 0.7).astype(np.float16))

    def transform(self, normalized_texts: Sequence[str]) -> Ngrams:
        text_indices, buckets = _hash_ngrams(normalized_texts)
        weights = self.idf[buckets].astype(np.float32)
        weights /= np.sqrt(np.bincount(text_indices, weights * weights))[text_indices]
        signed_weights = np.where(buckets & DIMENSION, weights, -weights).astype(np.float16)
        counts = np.bincount(text_indices, minlength=len(normalized_texts))
        return Ngrams(counts, (buckets % DIMENSION).astype(np.int16), signed_weights)


def _hash_ngrams(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """Return the unique (text index, bucket) pairs, sorted."""
    joined = "".join([f" {text} \0" for text in texts])
    code_points = np.frombuffer((joined + "\0" * _MAX_SIZE).encode("utf-32-le"), np.uint32)
    windows = code_points[np.arange(len(joined)) + _OFFSETS]  # (_MAX_SIZE, characters)
    in_text = windows != 0
    mask = np.logical_and.accumulate(in_text & (windows < _MIN_HAN_CODE_POINT))[_SIZES - 1]
    mask[0], mask[1] = windows[0] >= _MIN_HAN_CODE_POINT, in_text[0] & in_text[1]
    buckets = (_HASH_COEFFICIENTS @ windows >> (64 - _BUCKET_BITS)).view(np.int64)
    pairs = ((~in_text[0]).cumsum() * BUCKET_COUNT + buckets)[mask]
    pairs.sort()
    pairs = pairs[mark_run_starts(pairs)]
    return pairs >> _BUCKET_BITS, pairs & (BUCKET_COUNT - 1)
