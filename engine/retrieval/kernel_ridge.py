"""Kernel ridge regression on the retrieved rows: a classifier that is fitted per query."""

from typing import NamedTuple

import numpy as np

from askwell.engine.arrays import Floats, Ints
from askwell.engine.blas import multiply_matrices
from askwell.engine.encoder.selection import ENGLISH_ENCODER
from askwell.engine.index.columns import ANSWER
from askwell.engine.index.index import Index, Query

RBF_GAMMA = 1.5
PENALTY, ANSWER_PENALTY = 0.1, 0.15  # an answer row is a weaker signal than a question row
# The kernel's weights for three views: the encoder's last layer, its middle layer, and n-grams.
VIEW_WEIGHTS = {ENGLISH_ENCODER: (0.63, 0.15, 0.22), "none": (0, 0, 1)}
DEFAULT_VIEW_WEIGHTS = (0.38, 0.3, 0.32)


class RidgeFit(NamedTuple):
    cosines: Floats  # (views, rows): to the query
    similarity: Floats  # (rows,): the kernel value with the query
    coefficients: Floats  # (rows,): their sum over an entry's rows is the prediction for that entry


def fit_kernel_ridge(index: Index, rows: Ints, query: Query) -> RidgeFit:
    columns, size = index.columns, len(rows)
    vectors = np.empty((2, size + 1, index.encoder.width), np.float32)  # the query is the last row of each view
    vectors[:, :-1], vectors[:, -1] = columns.row_vectors[rows].swapaxes(0, 1), query.encoding.vectors
    ngrams = columns.get_ngrams(rows).to_dense(extra_row_count=1)
    ngrams[-1] = query.ngrams.to_dense()
    products = np.empty((3, size + 1, size + 1), np.float32)
    for product, view in zip(products, (*vectors, ngrams), strict=True):
        product[:] = multiply_matrices(view, view.T)
    # Scaling the products is cheaper than normalizing the int8 vectors first.
    embedded = products[:2]
    scales = np.maximum(embedded.diagonal(axis1=1, axis2=2), 1e-9) ** -0.5
    embedded *= scales[:, :, None] * scales[:, None, :]
    cosines = products[:, -1, :-1].copy()
    np.exp(RBF_GAMMA * (embedded - 1), out=embedded)
    view_weights = np.array(VIEW_WEIGHTS.get(index.encoder.name, DEFAULT_VIEW_WEIGHTS), np.float32)
    kernel = (view_weights @ products.reshape(3, -1)).reshape(size + 1, size + 1)
    kernel.ravel()[: -1 : size + 2] += np.where(columns.row_type[rows] == ANSWER, ANSWER_PENALTY, PENALTY)
    return RidgeFit(cosines, kernel[-1, :-1], np.linalg.solve(kernel[:-1, :-1], kernel[-1, :-1]))
