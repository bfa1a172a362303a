"""Weights, decay, new words, changed settings and bad rows."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score

from tests.ocl import reference
from tests.ocl.test_online import BATCHES, FEATURES, WORDS, B, D, M, R, learn, scan, scores, start
from tests.slow import slow
from weblearn_jax import InputError, ocl, sweep
from weblearn_jax.data import synthetic

KEY = jax.random.key(0)
BATCH = ocl.Batch(*BATCHES[5])
DECAYING = ocl.Hyper(decay=0.9, ridge=0.1)


def assert_same(one, other, tolerance=1e-3):
    assert reference.distance(scores(one), scores(other)) < tolerance


@pytest.mark.parametrize("hyper", [ocl.Hyper(), DECAYING])
def test_a_whole_weight_equals_the_row_given_so_often(hyper):
    state, weights = (
        learn(start(hyper, keep_sums=True), BATCHES[:5]),
        np.tile([0, 2, 3, 0, 0, 1, 1, 1], 2),
    )
    weighted, info = ocl.update(state, BATCH, weights=weights.astype(np.float32))
    repeated, expected = ocl.update(state, ocl.Batch(*(x.repeat(weights, 0) for x in BATCH)))
    assert_same(weighted, repeated)
    assert float(info.loss) == pytest.approx(float(expected.loss), rel=1e-4)
    np.testing.assert_allclose(weighted.sums.gram, repeated.sums.gram, rtol=1e-5)


def test_a_bad_row_is_left_out_and_reported():
    state, features = learn(start(keep_sums=True), BATCHES[:5]), BATCH.features.copy()
    features[3, 0], features[7, 1] = np.nan, np.inf
    updated, info = ocl.update(state, ocl.Batch(features, BATCH.words))
    assert not info.finite and info.skipped == 2
    without, _ = ocl.update(state, BATCH, np.isfinite(features).all(1).astype(np.float32))
    assert_same(updated, without, 1e-6)
    assert updated.sums.photos == 6 * B - 2


def test_decayed_sums_consolidate_to_ridge_regression_with_decayed_weights():
    state = learn(start(DECAYING, keep_sums=True), BATCHES[:-2])
    weights = 0.9 ** np.array([*range(19, 1, -1), 0, 0]).repeat(B)
    peer = Ridge(0.5, fit_intercept=False).fit(FEATURES, reference.dense(WORDS, M), weights)
    extended = ocl.extend(KEY, state, ocl.Batch(FEATURES[-2 * B :], WORDS[-2 * B :]), ridge=0.5)
    found = ocl.consolidate(KEY, extended, ridge=0.5, rank=D)
    assert reference.distance(scores(found), peer.predict(FEATURES)) < 1e-3


def mean_precision(state, features, words):
    truth = reference.dense(words, M)
    return 100 * average_precision_score(
        truth[:, truth.any(0)], scores(state, features)[:, truth.any(0)]
    )


def test_with_decay_the_model_recovers_after_the_words_change_meaning():
    meanings = np.append(np.random.default_rng(0).permutation(M), -1)
    old, new, held = (synthetic.arrays(400 * B, D, M, seed) for seed in range(3))
    new, held = ((features, meanings[words].astype(np.int32)) for features, words in (new, held))

    def after(hyper, *streams):
        state = start(hyper)
        for stream in streams:
            state, _ = scan(state, *stream)
        return mean_precision(state, *held)

    fresh = after(ocl.Hyper(), new)
    assert after(ocl.Hyper(decay=0.99), old, new) > fresh - 2
    assert after(ocl.Hyper(), old, new) < fresh - 4


def test_decay_is_stable_in_directions_that_get_no_data_and_learns_them_later():
    features, words = synthetic.arrays(400 * B, D, M)
    narrow = features * (np.arange(D) < 4), np.where(words < 3, words, -1)
    state = start(ocl.Hyper(decay=0.7))
    for _ in range(5):
        state, infos = scan(state, *narrow)
        assert infos.finite.all()
    assert np.linalg.eigvalsh(state.feature_inverse)[[0, -1]] == pytest.approx(5000.5, abs=5001)
    fresh = scan(start(ocl.Hyper(decay=0.99)), features, words)[0]
    state = scan(state._replace(hyper=fresh.hyper), features, words)[0]
    assert mean_precision(state, FEATURES, WORDS) > mean_precision(fresh, FEATURES, WORDS) - 2


@pytest.mark.parametrize(("before", "after"), [(0.0, 5.0), (5.0, 0.5)])
def test_a_changed_ridge_takes_effect(before, after):
    state = learn(start(ocl.Hyper(ridge=before)), BATCHES[:5])
    changed = state._replace(hyper=state.hyper._replace(ridge=np.float32(after)))
    changed, _ = ocl.update(changed, BATCH, np.zeros(B, np.float32))
    gram = FEATURES[: 5 * B].T.astype(float) @ FEATURES[: 5 * B] + B * 1e-4 * np.eye(D)
    targets = (gram + before * np.eye(D)) @ np.asarray(state.projection)
    expected = np.linalg.solve(gram + after * np.eye(D), targets)
    assert reference.distance(changed.projection, expected) < 1e-3


def test_the_bulk_functions_honour_a_ridge_in_hyper():
    state = ocl.fit(KEY, FEATURES, WORDS, num_words=M, rank=R, hyper=ocl.Hyper(ridge=7.0))
    assert state.hyper.ridge == 7
    changed = state._replace(hyper=state.hyper._replace(ridge=2.0))
    assert_same(ocl.consolidate(KEY, changed), ocl.consolidate(KEY, state, ridge=2.0), 1e-6)


def test_a_grown_vocabulary_keeps_its_scores_and_learns_the_new_words():
    early = [(features, np.where(words < M - 10, words, -1)) for features, words in BATCHES]
    state = learn(start(num_words=M - 10, keep_sums=True), early[:2])
    grown = ocl.grow(state, num_words=M)
    np.testing.assert_allclose(scores(grown), np.pad(scores(state), ((0, 0), (0, 10))), atol=1e-5)
    grown = learn(grown, BATCHES[2:])
    words = np.vstack([early[0][1], early[1][1], WORDS[2 * B :]])
    assert_same(ocl.consolidate(KEY, grown), ocl.fit(KEY, FEATURES, words, num_words=M, rank=R))
    assert np.abs(scores(grown)[:, -10:]).max() > 0.01
    with pytest.raises(InputError, match="cannot shrink"):
        ocl.grow(grown, num_words=M - 1)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csc_array])
def test_an_indicator_matrix_converts_to_ids(form):
    matrix = reference.dense(WORDS, M)
    np.testing.assert_array_equal(reference.dense(ocl.word_ids(form(matrix)), M), matrix)


@pytest.mark.parametrize(
    ("words", "weights", "message"),
    [
        (np.eye(B, 8, dtype=np.int32), None, "ocl.word_ids"),
        (BATCH.words + 1000, None, "ocl.grow"),
        (BATCH.words, -np.ones(B, np.float32), "row 0 has -1"),
    ],
)
def test_a_wrong_batch_is_refused_or_under_jit_reported(words, weights, message):
    batch, state = ocl.Batch(BATCH.features, words), start()
    with pytest.raises(InputError, match=message):
        ocl.update(state, batch, weights)
    with pytest.raises(InputError, match=message):
        ocl.fit(KEY, *batch, num_words=M, weights=weights)
    assert not jax.jit(ocl.update)(state, batch, weights)[1].valid
    assert jax.jit(ocl.update)(state, BATCH, None)[1].valid


def test_settings_out_of_range_never_pass():
    grid = sweep.grid(ocl.Hyper(), alpha=[1.0, -1.0])
    with pytest.raises(InputError, match="alpha must be positive"):
        sweep.run(start, grid)
    assert np.isnan(jax.vmap(start)(grid).projection).all((1, 2)).tolist() == [False, True]
    with pytest.raises(InputError, match="decay must be positive and at most 1"):
        ocl.update(start()._replace(hyper=ocl.Hyper(decay=1.5)), BATCH)
    with pytest.raises(InputError, match="feature_prior"):
        start(DECAYING, feature_prior=1.0)
    with pytest.raises(InputError, match="feature_prior"):
        ocl.update(start(feature_prior=1.0)._replace(hyper=ocl.Hyper(ridge=3.0)), BATCH)


def test_a_state_can_be_donated():
    step = jax.jit(ocl.update, donate_argnums=0)
    state = ocl.consolidate(KEY, learn(start(keep_sums=True), BATCHES[:2]))
    expected = scores(ocl.update(state, BATCH)[0])
    np.testing.assert_allclose(scores(step(state, BATCH)[0]), expected, atol=1e-5)


@slow
def test_a_stream_can_be_differentiated():
    truth = reference.dense(WORDS, M).astype(np.float32)

    @jax.jit
    @jax.value_and_grad
    def error(hyper):
        state, _ = scan(start(hyper), FEATURES[: 10 * B], WORDS[: 10 * B])
        return jnp.mean(jnp.sum((ocl.scores(ocl.model(state), FEATURES) - truth) ** 2, 1))

    hyper = ocl.Hyper(alpha=1.0, beta=0.05, ridge=1.0, decay=0.83)
    for name, slope in error(hyper)[1]._asdict().items():
        step = 0.01 * getattr(hyper, name)
        up, down = (
            error(hyper._replace(**{name: getattr(hyper, name) + h}))[0] for h in (step, -step)
        )
        assert float(slope) == pytest.approx(float(up - down) / (2 * step), rel=0.02), name
