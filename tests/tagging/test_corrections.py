"""The change that marks make, against scikit-learn and against what it promises."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from weblearn_jax.tagging import corrections
from weblearn_jax.tagging.corrections import LEARNED, UNLEARNED, Marked, Prior

WIDTH = 64
ORIGIN = np.zeros(WIDTH)


def photos(count, seed=0):
    return normalize(np.random.default_rng(seed).normal(size=(count, WIDTH)))


def test_easy_marks_give_plain_logistic_regression():
    features, answers = photos(20), np.arange(20) < 10
    features = normalize(features + np.where(answers, 1, -1)[:, None] * np.eye(WIDTH)[0])
    change = corrections.fit(Marked(features, np.zeros(20), answers), ORIGIN, Prior(6, 0, 2))
    scaled = np.c_[6**0.5 * features, np.full(20, 3)]  # The bias has a prior variance of 9.
    [expected] = LogisticRegression(fit_intercept=False, tol=1e-9).fit(scaled, answers).coef_
    np.testing.assert_allclose(change.direction, 6**0.5 * expected[:-1], atol=1e-4)
    assert change.bias == pytest.approx(3 * expected[-1], abs=1e-4)


@pytest.mark.parametrize("prior", [LEARNED, UNLEARNED])
def test_marks_fall_on_their_side_even_against_the_model_and_between_near_copies(prior):
    features, answers = photos(40), np.arange(40) % 2 == 0
    features[1] = normalize(features[:1] + 0.1 * features[1:2])
    before = np.where(answers, -8.0, 5.0)
    change = corrections.fit(Marked(features, before, answers), ORIGIN, prior)
    np.testing.assert_array_equal(change.log_odds(features, before) > 0, answers)


@pytest.mark.parametrize("count", [1, 10])
def test_yes_alone_does_not_give_every_photo_the_word(count):
    marked = Marked(photos(count), np.full(count, -7.0), np.ones(count, bool))
    change = corrections.fit(marked, ORIGIN, UNLEARNED)
    assert (change.log_odds(photos(1000, 1), -7) > 0).mean() < 0.02


def test_a_wrong_photo_under_the_threshold_still_sinks():
    marked = Marked(photos(1), np.array([-5.0]), np.array([False]))
    assert corrections.fit(marked, ORIGIN, LEARNED).log_odds(*marked[:2]) < -5.9


def test_blurring_hides_a_photo_that_dominates():
    features, before = photos(8), np.array([-9.0] + [4.0] * 7)
    marked = Marked(features, before, np.ones(8, bool))
    change = corrections.fit(marked, ORIGIN, LEARNED)
    safe = corrections.blurred(change, marked, ORIGIN, 5)
    plain, blurred = np.abs(normalize([change.direction, safe.direction]) @ features.T).max(1)
    assert plain > 0.95 and blurred < 0.6
    assert corrections.blurred(change, marked, ORIGIN, 9) is None
    burst = marked._replace(features=normalize(features[0] + 0.2 * features))
    assert corrections.blurred(corrections.fit(burst, ORIGIN, LEARNED), burst, ORIGIN, 5) is None


def test_questions_are_in_doubt_and_unlike_each_other():
    groups = np.arange(60) % 4
    features = normalize(np.eye(WIDTH)[groups] + 0.1 * photos(60))
    offsets = np.where(groups == 3, 9.0, 0.0)
    chosen = corrections.most_telling(features, offsets, features[:0], ORIGIN, LEARNED, 3)
    assert sorted(groups[chosen]) == [0, 1, 2]
