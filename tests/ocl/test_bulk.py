import functools

import jax
import numpy as np
import pytest
from sklearn.linear_model import Ridge, RidgeCV

from tests import jaxprs
from tests.ocl import reference
from weblearn_jax import InputError, ocl
from weblearn_jax.data import synthetic

D, M, R = 32, 80, 12
KEY = jax.random.key(0)
FEATURES, WORDS = synthetic.arrays(1024, D, M)
UNSEEN, UNSEEN_WORDS = synthetic.arrays(2000, D, M, seed=1)
fit = functools.partial(ocl.fit, KEY, num_words=M)


def scores(state, features=UNSEEN):
    return np.asarray(ocl.scores(ocl.model(state), features))


def error(state):
    return ((scores(state) - reference.dense(UNSEEN_WORDS, M)) ** 2).sum(1).mean()


def learn(state, rows):
    for batch in reference.split(FEATURES[rows], WORDS[rows], 64):
        state, _ = ocl.update(state, ocl.Batch(*batch))
    return state


def online(**options):
    return ocl.init(KEY, ocl.Hyper(), num_features=D, num_words=M, rank=R, batch_size=64, **options)


@pytest.mark.parametrize(
    ("photos", "num_features", "num_words", "rank"),
    [(9000, D, M, None), (20, D, 9, None), (300, D, M, 40), (300, 1100, 30, None)],
)
def test_at_the_full_rank_it_is_ridge_regression(photos, num_features, num_words, rank):
    features, words = synthetic.arrays(photos, num_features, num_words)
    state = ocl.fit(KEY, features, words, num_words=num_words, rank=rank, ridge=0.5)
    ridge = Ridge(0.5, fit_intercept=False).fit(features, reference.dense(words, num_words))
    assert reference.distance(scores(state, features), ridge.predict(features)) < 1e-3
    assert state.sums.photos == photos


def test_at_a_lower_rank_it_is_the_weighted_optimum():
    """Ridge regression is least squares on stacked rows, where Eckart and Young apply."""
    labels = reference.dense(WORDS, M)
    weights = (labels.sum(0) + 5) ** -0.5
    stacked = np.vstack([FEATURES, np.sqrt(2.0) * np.eye(D)])
    full = np.linalg.lstsq(stacked, np.vstack([labels * weights, np.zeros((D, M))]))[0]
    kept = np.linalg.svd(stacked @ full)[2][:R]
    best = UNSEEN @ full @ kept.T @ kept / weights
    assert reference.distance(scores(fit(FEATURES, WORDS, rank=R, ridge=2.0)), best) < 1e-3


@pytest.mark.parametrize("num_features", [200, 1100])
def test_the_chosen_ridge_is_near_the_best_by_exact_leave_one_out(num_features):
    features, words = synthetic.arrays(400, num_features, M)
    features += np.random.default_rng(0).normal(0, 2 / num_features**0.5, features.shape)
    search = RidgeCV(np.logspace(-1, 3, 41), fit_intercept=False)
    best = search.fit(features.astype(float), reference.dense(words, M)).alpha_
    assert 0.1 < best < 1000
    assert best / 1.5 < fit(features, words, rank=R).hyper.ridge < best * 1.5


def test_the_ridge_follows_the_scale_of_the_features():
    plain, scaled = fit(FEATURES, WORDS, rank=R), fit(100 * FEATURES, WORDS, rank=R)
    assert reference.distance(scores(scaled, 100 * UNSEEN), scores(plain)) < 1e-3


def test_online_updates_carry_on_from_a_bulk_fit():
    early, whole = fit(FEATURES[:128], WORDS[:128], rank=R), fit(FEATURES, WORDS, rank=R)
    continued = learn(early, slice(128, None))
    assert error(continued) - error(whole) < 0.3 * (error(early) - error(whole))
    assert reference.distance(scores(ocl.consolidate(KEY, continued)), scores(whole)) < 1e-3


def test_an_online_state_that_keeps_sums_consolidates_to_the_bulk_fit():
    streamed = learn(online(keep_sums=True), slice(None))
    consolidated = ocl.consolidate(KEY, streamed)
    assert reference.distance(scores(consolidated), scores(fit(FEATURES, WORDS, rank=R))) < 1e-3
    assert error(consolidated) < error(streamed)


def test_extending_equals_fitting_at_once_and_leaves_the_old_state_whole():
    first = fit(FEATURES[:128], WORDS[:128], rank=R)
    extended = ocl.extend(KEY, first, ocl.Batch(FEATURES[128:], WORDS[128:]))
    assert reference.distance(scores(extended), scores(fit(FEATURES, WORDS, rank=R))) < 1e-3
    assert first.sums.photos == 128


def test_a_state_without_sums_keeps_what_it_knew_when_extended():
    streamed, rest = learn(online(), slice(960)), ocl.Batch(FEATURES[960:], WORDS[960:])
    extended = ocl.extend(KEY, streamed, rest)
    assert error(extended) < 1.01 * error(streamed) < error(fit(*rest, rank=R))
    with pytest.raises(InputError, match="keep_sums"):
        ocl.consolidate(KEY, streamed)


def test_fit_runs_under_jit_and_vmap():
    ridges = np.array([0.3, 30.0], np.float32)
    swept = jax.jit(jax.vmap(lambda ridge, x, y: fit(x, y, rank=R, ridge=ridge), (0, None, None)))
    states = swept(ridges, FEATURES, WORDS)
    for index, ridge in enumerate(ridges):
        state = jax.tree.map(lambda leaf, index=index: leaf[index], states)
        alone = fit(FEATURES, WORDS, rank=R, ridge=ridge)
        assert reference.distance(scores(state), scores(alone)) < 1e-3


def test_only_the_plain_sum_is_below_the_highest_precision():
    sums = fit(FEATURES, WORDS, rank=R).sums
    assert jaxprs.precisions(ocl.accumulate, sums, ocl.Batch(FEATURES, WORDS)) == {"HIGH"}
    assert jaxprs.precisions(ocl.from_sums, KEY, sums) == {"HIGHEST"}


@pytest.mark.parametrize(
    ("features", "words", "message"),
    [
        (FEATURES * np.nan, WORDS, "NaN"),
        (FEATURES, WORDS + M, "outside a vocabulary of 80"),
        (FEATURES[:0], WORDS[:0], "no photos"),
    ],
)
def test_bad_arrays_are_refused(features, words, message):
    with pytest.raises(InputError, match=message):
        fit(features, words)
