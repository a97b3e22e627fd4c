"""Batches of variable-length sequences without padding, laid out like PyTorch's `PackedSequence`."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from askwell.engine.arrays import Floats, Ints


@dataclass(frozen=True)
class Packing:
    """Rows are ordered by time step, and then by decreasing sequence length.

    Lengths (1, 3, 2) give `sequences` 1 2 0 1 2 1, `positions` 0 0 0 1 1 2 and `steps` 0:3 3:5 5:6.
    """

    lengths: Ints  # (batch,), each at least 1
    sequences: Ints  # (rows,)
    positions: Ints  # (rows,)
    steps: list[slice]

    @classmethod
    def from_lengths(cls, lengths: Ints) -> Self:
        order = np.argsort(-lengths, kind="stable")
        positions, ranks = np.nonzero(np.arange(lengths.max())[:, None] < lengths[order])
        boundaries = [0, *np.bincount(positions).cumsum().tolist()]
        return cls(lengths, order[ranks], positions, [slice(*pair) for pair in pairwise(boundaries)])

    def get_reversed_rows(self) -> Ints:
        """Return the permutation of rows that reverses every sequence. It is its own inverse."""
        starts = np.array([step.start for step in self.steps])
        ranks = np.arange(len(self.positions)) - starts[self.positions]
        rows: Ints = starts[self.lengths[self.sequences] - 1 - self.positions] + ranks
        return rows

    def pad(self, packed: Floats) -> Floats:
        # (rows, width) -> (batch, max length, width)
        padded = np.zeros((len(self.lengths), len(self.steps), packed.shape[1]), packed.dtype)
        padded[self.sequences, self.positions] = packed
        return padded

    def pack[Scalar: np.generic](self, padded: NDArray[Scalar]) -> NDArray[Scalar]:
        packed: NDArray[Scalar] = padded[self.sequences, self.positions]
        return packed
