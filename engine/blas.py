"""Matrix products that OpenBLAS computes in the calling thread.

After a larger product, its worker threads spin and take the cores from the encoder. The command line limits it to one
thread, but a library must not, because that limit is process-wide.
"""

import os

import numpy as np

from askwell.engine.arrays import Floats

_MAX_SERIAL_MULTIPLICATIONS = 2**18  # OpenBLAS's threshold for sgemm; that for sgemv is higher
_IS_SINGLE_THREADED = os.environ.get("OPENBLAS_NUM_THREADS") == "1"


def multiply_matrices(left: Floats, right: Floats) -> Floats:
    """Return `left @ right` for a matrix `left`, and a matrix or a vector `right`."""
    column_count = right.shape[1] if right.ndim == 2 else 1
    block_count = -(-left.size * column_count // _MAX_SERIAL_MULTIPLICATIONS)
    if _IS_SINGLE_THREADED or not block_count:
        return np.asarray(left @ right)
    if np.may_share_memory(left, right):  # NumPy would call ssyrk, whose threshold is lower
        left = left.copy()
    row_count, depth = left.shape
    if row_count >= depth:
        step = max(1, row_count // block_count)
        return np.concatenate([left[start : start + step] @ right for start in range(0, row_count, step)])
    step = max(1, depth // block_count)
    product: Floats = left[:, :step] @ right[:step]
    for start in range(step, depth, step):
        product += left[:, start : start + step] @ right[start : start + step]
    return product
