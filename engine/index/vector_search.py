"""Nearest-neighbor search: exhaustive for a small index, and Faiss IVF for a large one."""

from pathlib import Path

import numpy as np

from askwell.engine.arrays import Floats, Ints, normalize_vectors, select_top_k
from askwell.engine.blas import multiply_matrices

MAX_FLAT_ROWS = 4000
PROBE_COUNT = 20
_INDEX_FILE = "vectors.faiss"
_BATCH_SIZE = 20_000

type VectorIndex = FlatIndex | IvfIndex


class FlatIndex:
    def __init__(self, vectors: Ints) -> None:
        # Zero-dimensional vectors, from NullEncoder, must give no results.
        self._vectors = normalize_vectors(vectors[: len(vectors) if vectors.size else 0].astype(np.float32))

    def search(self, vector: Floats, k: int) -> tuple[Ints, Floats]:
        """Return up to `k` rows, and their cosines to `vector`."""
        cosines = multiply_matrices(self._vectors, vector)
        rows = select_top_k(cosines, k)
        return rows, cosines[rows]


class IvfIndex:
    """Scans only the clusters nearest to the query. Unlike a graph index, its construction is deterministic."""

    def __init__(self, file: Path) -> None:
        import faiss

        self._index = faiss.read_index(str(file))

    def search(self, vector: Floats, k: int) -> tuple[Ints, Floats]:
        cosines, rows = self._index.search(vector[None], k)
        return rows[rows >= 0], cosines[rows >= 0]


def save_vector_index(vectors: Ints, directory: Path) -> None:
    if len(vectors) <= MAX_FLAT_ROWS or not vectors.size:
        return
    import faiss

    cluster_count = int(min(3 * len(vectors) ** 0.5, len(vectors) / 40))
    index = faiss.index_factory(vectors.shape[1], f"IVF{cluster_count},SQ8", faiss.METRIC_INNER_PRODUCT)
    index.nprobe = PROBE_COUNT
    sample = np.random.default_rng(0).permutation(len(vectors))[: 40 * cluster_count]
    index.train(normalize_vectors(vectors[sample].astype(np.float32)))
    for start in range(0, len(vectors), _BATCH_SIZE):
        index.add(normalize_vectors(vectors[start : start + _BATCH_SIZE].astype(np.float32)))
    (directory / _INDEX_FILE).write_bytes(faiss.serialize_index(index))  # so that a full disk raises OSError


def load_vector_index(vectors: Ints, directory: Path) -> VectorIndex:
    return IvfIndex(directory / _INDEX_FILE) if (directory / _INDEX_FILE).exists() else FlatIndex(vectors)
