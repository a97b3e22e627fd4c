import numpy as np
import pytest

from askwell.engine import blas


@pytest.mark.parametrize(
    ("left_shape", "right_shape"),
    [
        ((50, 2048), (2048, 50)),
        ((3001, 384), (384,)),
        ((700, 384), (384, 13)),
        ((3, 4), (4, 2)),
        ((0, 4), (4,)),
        ((5, 0), (0, 5)),
    ],
)
def test_blockwise_product_equals_plain_product(monkeypatch, left_shape, right_shape):
    monkeypatch.setattr(blas, "_IS_SINGLE_THREADED", False)
    rng = np.random.default_rng(0)
    left, right = rng.random(left_shape, np.float32), rng.random(right_shape, np.float32)
    np.testing.assert_allclose(blas.multiply_matrices(left, right), left @ right, rtol=1e-5, strict=True)
    np.testing.assert_allclose(blas.multiply_matrices(left[:50], left[:50].T), left[:50] @ left[:50].T, rtol=1e-5)
