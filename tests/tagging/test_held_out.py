import jax
import numpy as np
import pytest

from tests import jaxprs
from weblearn_jax import ocl
from weblearn_jax.data import synthetic
from weblearn_jax.tagging import held_out, prior, selection
from weblearn_jax.tagging.held_out import Blend

N, D, ALL, KNOWN, RIDGE = 120, 16, 30, 20, 0.5
FEATURES, WORDS = synthetic.arrays(N, D, ALL)
SAMPLE = ocl.Batch(FEATURES, WORDS)
VECTORS = np.random.default_rng(0).standard_normal((ALL, 5), np.float32)
LABELS = (WORDS[:, :, None] == np.arange(ALL)).any(1).astype(float)


@pytest.fixture(scope="module")
def fit():
    sums = ocl.accumulate(ocl.empty_sums(D, ALL), SAMPLE)
    fitted = held_out.fit(jax.random.key(0), sums, RIDGE, known=KNOWN, rank=D)
    return held_out.with_prior(fitted, VECTORS, sums.word_counts)


def mixing():
    """The word prior as a dense matrix."""
    centred = VECTORS - VECTORS.mean(0)
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    shares = np.maximum(unit @ unit.T - np.eye(ALL), 0) ** 3 / np.sqrt(LABELS.sum(0))[:, None]
    return np.eye(ALL) + prior.STRENGTH * shares


def ridge_solution(rows):
    x = FEATURES[rows].astype(float)
    return np.linalg.solve(x.T @ x + RIDGE * np.eye(D), x.T @ LABELS[rows])


def by_refitting(photo, trained_on, blend):
    """The evidence for a photo, with the means and scales that the whole set gives."""
    whole, solution, mean = (
        ridge_solution(slice(None)),
        ridge_solution(trained_on),
        FEATURES.mean(0),
    )
    mix = mixing() if blend.prior else np.eye(ALL)
    cosines = FEATURES[trained_on] @ photo
    edge = np.sort(cosines)[-32]
    closeness = (np.maximum(cosines - edge, 0) / (1 - edge)) ** 3
    residuals = LABELS[trained_on] - FEATURES[trained_on] @ solution @ mix
    evidence = (photo @ solution - mean @ whole) @ mix
    evidence += blend.correction * closeness @ residuals / (closeness.sum() + 0.5)

    moment = (FEATURES.T @ FEATURES + RIDGE * np.eye(D)) / N
    if blend.damped:
        weights = 1 / (LABELS.sum(0) + 5)[:KNOWN]
        excitement = (photo @ solution - mean @ whole)[:KNOWN] ** 2 @ weights
        evidence *= (
            excitement / (np.diag(whole.T @ moment @ whole)[:KNOWN] @ weights) + 0.01
        ) ** -0.25
    return (evidence / np.sqrt(np.diag((whole @ mix).T @ moment @ whole @ mix)))[:KNOWN]


BLENDS = (Blend(), Blend(prior=True), Blend(False, True, 0.0), Blend(True, True, 0.4))


def test_leaving_one_out_equals_refitting(fit):
    evidence = jax.jit(held_out.evidence, static_argnums=4)(
        fit, SAMPLE, SAMPLE, np.arange(N), BLENDS
    )
    for blend, ours in zip(BLENDS, evidence, strict=True):
        expected = [by_refitting(FEATURES[i], np.arange(N) != i, blend) for i in range(10)]
        np.testing.assert_allclose(ours[:10], expected, atol=2e-3)


@pytest.mark.parametrize("blend", BLENDS)
def test_the_classifier_scores_new_photos_in_the_same_way(fit, blend, monkeypatch):
    monkeypatch.setattr(selection, "_blends", lambda *_: (blend,))
    classifier = selection.choose(fit, LABELS.sum(0)[:KNOWN], N, SAMPLE).classifier
    unseen = synthetic.arrays(10, D, ALL, seed=1)[0]
    expected = np.array([by_refitting(photo, slice(None), blend) for photo in unseen])
    scores = classifier.scores(unseen)
    np.testing.assert_allclose(scores, classifier.probabilities(expected), atol=1e-3)
    np.testing.assert_allclose(classifier.select([7, 2]).scores(unseen), scores[:, [7, 2]], 1e-4)
    assert jaxprs.precisions(type(classifier).scores, classifier, unseen) == {"HIGHEST"}


def test_a_prior_from_meaningless_embeddings_is_left_out(fit):
    assert not selection.choose(fit, LABELS.sum(0)[:KNOWN], N, SAMPLE, linear=True).blend.prior
