"""Average-linkage clustering of questions by their embeddings, with penalties for near misses.

All questions in a cluster receive the same answer, so the thresholds favor precision over recall.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from askwell.engine.arrays import Floats, Ints, normalize_vectors
from askwell.engine.encoder.encoder import NullEncoder
from askwell.engine.encoder.selection import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from askwell.engine.text.tokenization import Lexicon
from askwell.export.near_misses import NearMissDetector

# Clustering is quadratic in the block size. It also bounds a cluster, whose log ids must fit in one Excel cell.
MAX_BLOCK_SIZE = 2500
MAX_COMPARISONS = 6000  # term-by-term comparisons in one run, at about 0.2 ms each
NEAREST_ENTRY_WEIGHT = 0.1
_DEFAULT_SIMILARITIES = {NullEncoder.name: 0.4, ENGLISH_ENCODER: 0.54, MULTILINGUAL_ENCODER: 0.62}
_OTHER_ENCODER_SIMILARITY = 0.65
_SHORT_LIST, _LONG_LIST, _LONG_LIST_INCREASE = 50, 500, 0.07
_KMEANS_ITERATIONS, _KMEANS_SAMPLES_PER_BLOCK = 10, 200


def get_default_similarity(encoder_name: str, question_count: int) -> float:
    """Return the minimum mean similarity at which two clusters merge. benchmarks/grouping.py measures it.

    It rises with the logarithm of `question_count`, because a longer list has more chance neighbors.
    """
    increase = np.interp(math.log(question_count), np.log([_SHORT_LIST, _LONG_LIST]), [0, _LONG_LIST_INCREASE])
    return _DEFAULT_SIMILARITIES.get(encoder_name, _OTHER_ENCODER_SIMILARITY) + float(increase)


def cluster_vectors(
    vectors: Floats, texts: Sequence[str], nearest_entry_ids: Ints, lexicon: Lexicon, min_similarity: float
) -> list[list[int]]:
    """Return clusters of indices into the unit `vectors`, most central first. A nearest entry id of 0 is none."""
    clusters: list[list[int]] = []
    for block in _partition_rows(vectors, np.arange(len(vectors))):
        similarities = _compute_similarities(vectors[block], nearest_entry_ids[block])
        np.fill_diagonal(similarities, -np.inf)
        has_neighbor = similarities.max(axis=1) >= min_similarity  # no other row can merge
        clusters += block[~has_neighbor, None].tolist()
        if (rows := block[has_neighbor]).size:
            similarities = similarities[has_neighbor].compress(has_neighbor, axis=1)
            detector = NearMissDetector([texts[row] for row in rows.tolist()], lexicon)
            detector.penalize_similarities(similarities, min_similarity, MAX_COMPARISONS * len(block) // len(vectors))
            labels = _compute_labels(similarities, min_similarity)
            clusters += [rows[members].tolist() for members in _split_by_label(vectors[rows], labels)]
    return clusters


def _partition_rows(vectors: Floats, rows: Ints) -> Iterator[Ints]:
    """Split `rows` by recursive k-means into blocks of at most MAX_BLOCK_SIZE."""
    if len(rows) <= MAX_BLOCK_SIZE:
        yield rows
        return
    block_count = math.ceil(len(rows) / MAX_BLOCK_SIZE)
    sample = vectors[np.random.default_rng(0).permutation(rows)[: _KMEANS_SAMPLES_PER_BLOCK * block_count]]
    centroids = sample[:block_count]
    for _ in range(_KMEANS_ITERATIONS):
        memberships = np.eye(block_count, dtype=sample.dtype)[(sample @ centroids.T).argmax(axis=1)]
        centroids = normalize_vectors(memberships.T @ sample)
    chunks = np.array_split(rows, block_count)
    labels = np.concatenate([(vectors[chunk] @ centroids.T).argmax(axis=1) for chunk in chunks])
    blocks = [rows[labels == label] for label in np.unique(labels)]
    # k-means cannot separate identical vectors, so use equal chunks to guarantee that the recursion terminates.
    for block in blocks if max(map(len, blocks)) < 0.95 * len(rows) else chunks:
        yield from _partition_rows(vectors, block)


def _compute_similarities(vectors: Floats, nearest_entry_ids: Ints) -> Floats:
    """Return the cosines, each moved towards 1 if the two questions have the same nearest entry."""
    similarities: Floats = vectors @ vectors.T
    is_same_entry = (nearest_entry_ids[:, None] == nearest_entry_ids) & (nearest_entry_ids != 0)
    similarities[is_same_entry] += NEAREST_ENTRY_WEIGHT * (1 - similarities[is_same_entry])
    return similarities


def _compute_labels(similarities: Floats, min_similarity: float) -> Ints:
    """Only the upper triangle of `similarities` is read."""
    if len(similarities) == 1:
        return np.ones(1, np.int32)
    distances = np.maximum(1 - squareform(similarities, checks=False), 0)
    labels: Ints = fcluster(linkage(distances, "average"), 1 - min_similarity, "distance")
    return labels


def _split_by_label(vectors: Floats, labels: Ints) -> list[Ints]:
    sums = np.zeros((labels.max() + 1, vectors.shape[1]), vectors.dtype)
    np.add.at(sums, labels, vectors)
    order = np.lexsort((-np.einsum("nd,nd->n", vectors, sums[labels]), labels))
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
