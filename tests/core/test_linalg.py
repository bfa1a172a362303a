import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from weblearn_jax.core import labels, linalg, woodbury

seeds = st.integers(0, 2**32 - 1)


def test_a_blocked_gram_matrix_is_right_and_exactly_symmetric():
    rows = np.random.default_rng(0).standard_normal((20, 1301), np.float32)
    gram = np.asarray(jax.jit(linalg.gram)(rows))
    np.testing.assert_allclose(gram, rows.T @ rows, atol=1e-4)
    np.testing.assert_array_equal(gram, gram.T)


def test_subspace_iteration_captures_the_leading_energy():
    factor = np.random.default_rng(0).standard_normal((1100, 400), np.float32) / np.arange(1, 401)
    matrix = (factor @ factor.T).astype(np.float32)
    basis = np.asarray(linalg.top_eigenvectors(jax.random.key(0), matrix, 20))
    expected = np.linalg.svd(factor, compute_uv=False)[:20] ** 2
    np.testing.assert_allclose(np.diag(basis.T @ matrix @ basis), expected, rtol=1e-3)


@given(seeds)
def test_woodbury_equals_the_direct_inverse(seed):
    old, new = np.random.default_rng(seed).standard_normal((2, 9, 6))
    matrix = old.T @ old + np.eye(6)
    inverse, gain = jax.jit(woodbury.update)(np.linalg.inv(matrix), new, 4.0)
    expected = np.linalg.inv(matrix + new.T @ new / 4)
    np.testing.assert_allclose(inverse, expected, atol=1e-5)
    np.testing.assert_allclose(gain, new @ expected / 4, atol=1e-5)


@given(seeds)
def test_sparse_label_products_equal_dense_ones(seed):
    random = np.random.default_rng(seed)
    raw = random.integers(-2, 9, (5, 6))  # With repeats, padding and ids past the vocabulary.
    dense = np.array([[word in row for word in range(7)] for row in raw], np.float32)
    table, rows = (jax.numpy.asarray(random.standard_normal((n, 3))) for n in (7, 5))
    words = labels.distinct(raw, 7)
    np.testing.assert_array_equal(labels.dense(words, 7), dense)
    np.testing.assert_allclose(jax.jit(labels.gather)(table, words), dense @ table, atol=1e-5)
    scattered = jax.jit(labels.scatter)(table, words, rows)
    np.testing.assert_allclose(scattered, table + dense.T @ rows, atol=1e-5)
