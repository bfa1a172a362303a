import numpy as np
import pytest
from scipy.spatial.distance import cdist

from weblearn_jax.core import float64, kernels

RANDOM = np.random.default_rng(0)


def test_an_expansion_across_blocks_equals_the_whole_product():
    x, points = RANDOM.normal(size=(1030, 3)), RANDOM.normal(size=(4099, 3))
    coefficients = RANDOM.normal(size=(4099, 2))
    gaussian = np.exp(-cdist(x, points, "sqeuclidean") / (2 * 0.7**2))
    for kernel, matrix in [(kernels.Gaussian(0.7), gaussian), (kernels.Linear(), x @ points.T)]:
        found = float64.entry_point(kernels.expansion)(kernel, x, points, coefficients)
        np.testing.assert_allclose(found, matrix @ coefficients, atol=1e-9)


def test_the_default_bandwidth_follows_the_mean_squared_distance():
    points = RANDOM.normal(size=(50, 4))
    expected = np.sqrt(cdist(points, points, "sqeuclidean").mean() / 2)
    assert kernels.default_bandwidth(points) == pytest.approx(expected)
    assert kernels.default_bandwidth(np.full((7, 3), 0.1)) == 1.0


def test_nystrom_is_exact_on_the_diagonal_and_at_landmarks_that_repeat():
    points = RANDOM.normal(size=(30, 4))
    exact = np.exp(-cdist(points, points, "sqeuclidean") / 8)
    landmarks = points[[0, 1, 2, 2, 3]]
    (factor, residual), _ = float64.entry_point(kernels.nystrom)(
        kernels.Gaussian(2.0), points, landmarks
    )
    approximation = factor @ factor.T + np.diag(residual)
    np.testing.assert_allclose(approximation[:4], exact[:4], atol=1e-9)
    np.testing.assert_allclose(np.diag(approximation), 1)
