import jax
import numpy as np
import pytest

from weblearn_jax import ocl
from weblearn_jax.data import synthetic


@pytest.mark.parametrize(("photos", "num_words"), [(40, 100), (4200, 10)])
def test_weighted_sums_equal_the_dense_products(photos, num_words):
    features, words = synthetic.arrays(photos, 8, num_words)
    weights = np.random.default_rng(0).integers(0, 5, photos) / 2
    labels = (words[:, :, None] == np.arange(num_words)).any(1) * weights[:, None]
    empty = ocl.empty_sums(8, num_words)
    sums = jax.jit(ocl.accumulate)(empty, ocl.Batch(features, words), weights)
    gram = features.T @ (features * weights[:, None])
    expected = gram, labels.T @ features, labels.sum(0), weights @ features, weights.sum()
    for ours, theirs in zip(sums, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4)


def test_a_block_still_counts_beside_a_hundred_million_photos():
    batch = ocl.Batch(*synthetic.arrays(4096, 8, 10))
    block = ocl.accumulate(ocl.empty_sums(8, 10), batch)
    huge = jax.tree.map(lambda part: part * 25_000, block)
    for after, before, added in zip(jax.jit(ocl.accumulate)(huge, batch), huge, block, strict=True):
        np.testing.assert_allclose(after - before, added, rtol=0.01)
