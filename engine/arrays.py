"""Array type aliases and shared NumPy operations."""

from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, Self, get_type_hints

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating]
type Ints = NDArray[np.integer]
type Bools = NDArray[np.bool_]


def normalize_vectors(vectors: Floats) -> Floats:
    """L2-normalize along the last axis. A zero vector stays zero."""
    norms = np.sqrt(np.vecdot(vectors, vectors))
    normalized: Floats = vectors / np.maximum(norms, 1e-9)[..., None]
    return normalized


def quantize_rows(rows: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Return `rows` as int8, and each row's dequantization scale."""
    scales = np.maximum(np.abs(rows).max(axis=-1, initial=0), 1e-9) / np.float32(127)
    return np.rint(rows / scales[..., None]).astype(np.int8), scales


def select_top_k(scores: Floats, k: int) -> Ints:
    """Return the indices of the `k` highest scores, unsorted."""
    return np.arange(len(scores)) if len(scores) <= k else scores.argpartition(-k)[-k:]


def softmax(logits: Floats) -> Floats:
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities: Floats = exponentials / exponentials.sum(axis=-1, keepdims=True)
    return probabilities


def compute_offsets(lengths: Ints) -> Ints:
    """Return the exclusive prefix sum of `lengths`."""
    offsets: Ints = lengths.cumsum(dtype=np.int64) - lengths
    return offsets


def expand_ranges(starts: Ints, lengths: Ints) -> Ints:
    """Concatenate integer ranges: starts (5, 20) and lengths (2, 3) give 5 6 20 21 22."""
    indices: Ints = (starts - compute_offsets(lengths)).repeat(lengths)
    indices += np.arange(len(indices))
    return indices


def mark_run_starts(values: Ints) -> Bools:
    """Mark the first of each run of equal `values`. For a short array, `np.unique` is several times slower."""
    is_start = np.empty(len(values), bool)
    is_start[:1] = True
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return is_start


def sum_by_group(groups: Ints, values: Floats | Bools, group_count: int = 0) -> Floats:
    return np.bincount(groups, values, group_count).astype(float, copy=False)


def max_by_segment(values: Floats, lengths: Ints) -> Floats:
    """Return the maximum of each consecutive segment along the first axis, or 0 for an empty segment."""
    if np.count_nonzero(lengths) == len(lengths):
        return np.maximum.reduceat(values, compute_offsets(lengths))
    maxima = np.zeros((len(lengths), *values.shape[1:]), values.dtype)
    is_nonempty = lengths > 0
    maxima[is_nonempty] = np.maximum.reduceat(values, compute_offsets(lengths)[is_nonempty])
    return maxima


@dataclass(frozen=True)
class KeyMap:
    """A multimap from integer hashes to integers, with vectorized lookup."""

    keys: Ints  # sorted
    values: Ints

    def get(self, keys: Ints, default: int = 0) -> Ints:
        if not len(self.keys):
            return np.full(keys.shape, default)
        indices = self.keys[:-1].searchsorted(keys)  # without the last key, every result is a valid index
        return np.where(self.keys[indices] == keys, self.values[indices], default)

    def get_all(self, key: int) -> Ints:
        return self.values[self.keys.searchsorted(key) : self.keys.searchsorted(key, "right")]

    @classmethod
    def count_keys(cls, keys: Ints) -> Self:
        unique_keys, counts = np.unique(keys, return_counts=True)
        return cls(unique_keys, counts.astype(np.int32))

    @classmethod
    def from_keys(cls, keys: Ints, values: Ints | None = None) -> Self:
        """Map unsorted `keys` to `values`, or by default to their indices."""
        order = keys.argsort(kind="stable")
        return cls(keys[order], order if values is None else values[order])


def save_arrays(record: Any, prefix: Path) -> None:
    """Write a dataclass of arrays and nested dataclasses, as one .npy file per array."""
    for field in fields(record):
        value, path = getattr(record, field.name), Path(f"{prefix}.{field.name}")
        if is_dataclass(value):
            save_arrays(value, path)
        else:
            np.save(f"{path}.npy", value)


def load_arrays[Record](record_type: type[Record], prefix: Path) -> Record:
    """Memory-map the files that `save_arrays` wrote, so that only the accessed pages are resident."""
    values = {
        name: load_arrays(hint, Path(f"{prefix}.{name}"))
        if isinstance(hint, type) and is_dataclass(hint)
        else np.asarray(np.load(f"{prefix}.{name}.npy", mmap_mode="r"))
        for name, hint in get_type_hints(record_type).items()
    }
    return record_type(**values)
