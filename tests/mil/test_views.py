import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from weblearn_jax import mil


@given(st.integers(1, 60), st.integers(1, 60))
def test_dealing_gives_each_bag_one_of_the_best_hits(count, num_bags):
    order, sizes = mil.deal(count, num_bags)
    assert sorted(order) == list(range(count))
    assert sizes.max() - sizes.min() <= 1
    assert order[np.cumsum(sizes) - sizes].tolist() == list(range(min(count, num_bags)))


def test_term_frequencies_count_the_commonest_words():
    texts = [["dog", "sand", "dog"], [], ["sea", "dog", "sea"]]
    assert mil.term_frequencies(texts, 2).tolist() == [[2, 0], [0, 0], [1, 2]]
    assert mil.term_frequencies(texts).shape == (3, 200)


def test_the_kernel_between_bags_is_the_mean_over_their_photos_across_blocks():
    random = np.random.default_rng(0)
    photos = random.normal(size=(1106, 3))
    text = {"text": photos[:1100], "text_kernel": "gaussian", "text_bandwidth": 1.5}
    problem = mil.problem(photos[:1100], photos[1100:], bag_size=500, bandwidth=1.5, **text)
    groups = np.split(photos, [500, 1000, *range(1100, 1106)])
    expected = [[np.exp(-cdist(a, b, "sqeuclidean") / 4.5).mean() for a in groups] for b in groups]
    np.testing.assert_allclose(problem.gram[:9, :9], expected, atol=1e-12)
    np.testing.assert_allclose(problem.text_gram[:3, :3], problem.gram[:3, :3], atol=1e-12)
    assert not problem.gram[9:].any()


def test_a_concept_model_scores_by_its_formula_and_selects_words():
    random = np.random.default_rng(0)
    support, weights, x = (random.normal(size=s).astype("f4") for s in [(4, 3), (3, 2), (5, 3)])
    coefficients = np.array([[1, 0], [-1, 2], [0, -2], [3, 0]], "f4")
    model = mil.ConceptModel(support, coefficients, np.float32(2), weights, np.array([1, -1], "f4"))
    expected = np.exp(-cdist(x, support, "sqeuclidean") / 8) @ coefficients + x @ weights + [1, -1]
    np.testing.assert_allclose(model.scores(x), expected, atol=1e-5)
    assert len(model.select([1]).support) == 2
    np.testing.assert_allclose(model.select([1]).scores(x), expected[:, 1:], atol=1e-5)
