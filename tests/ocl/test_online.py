import functools

import chex
import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import jaxprs
from tests.ocl import reference
from weblearn_jax import InputError, ocl, sweep
from weblearn_jax.core import float64
from weblearn_jax.data import synthetic
from weblearn_jax.data.store.reading import open_store
from weblearn_jax.data.words.vocabulary import read_words

D, M, R, B = 24, 53, 10, 16
FEATURES, WORDS = synthetic.arrays(20 * B, D, M)
BATCHES = reference.split(FEATURES, WORDS, B)


def start(hyper=None, **sizes):
    sizes = {"num_features": D, "num_words": M, "rank": R, "batch_size": B} | sizes
    return ocl.init(jax.random.key(0), hyper or ocl.Hyper(), **sizes)


def learn(state, batches):
    for batch in batches:
        state, _ = ocl.update(state, ocl.Batch(*batch))
    return state


def scan(state, features, words, size=B):
    stacked = (part.reshape(-1, size, part.shape[1]) for part in (features, words))
    return jax.lax.scan(ocl.update, state, ocl.Batch(*stacked))


def scores(state, features=FEATURES):
    return np.asarray(ocl.scores(ocl.model(state), features))


def assert_follows_the_algorithm(state, batches, features=FEATURES, tolerance=1e-3):
    hyper = map(float, state.hyper[:3])
    w, u = reference.algorithm_1(ocl.model(state), batches, float(state.batch_size), *hyper)
    assert (
        reference.distance(scores(learn(state, batches), features), features @ w @ u.T) < tolerance
    )


@given(st.floats(0.1, 10), st.floats(1e-4, 1), st.floats(0, 10))
def test_updates_follow_the_algorithm_at_any_setting(alpha, beta, ridge):
    assert_follows_the_algorithm(start(ocl.Hyper(alpha, beta, ridge)), BATCHES)


def test_one_photo_at_a_time():
    batches = reference.split(FEATURES[:100], WORDS[:100], 1)
    assert_follows_the_algorithm(start(ocl.Hyper(beta=1e-2), batch_size=1), batches)


def test_a_batch_of_any_length_is_one_step():
    assert_follows_the_algorithm(start(), [BATCHES[0], synthetic.arrays(1100, D, M, seed=1)])


def test_float32_follows_float64_on_real_features(real_data):
    store = open_store(real_data / "flickr8k", "train")
    lists = read_words(store)
    lists = lists.within(
        [w for w, count in zip(lists.words, lists.counts, strict=True) if count >= 5]
    )
    features = store.features[:].astype(np.float32)
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    batches = reference.split(features, lists.photos.padded(np.arange(len(features))), 256)[:-1]
    state = start(num_features=768, num_words=len(lists.words), rank=500, batch_size=256)
    assert_follows_the_algorithm(state, batches, features[-112:])


def test_a_long_badly_conditioned_stream_does_not_drift():
    features, words = synthetic.arrays(3000 * B, D, M)
    features = features * np.logspace(0, -3, D, dtype=np.float32)
    w, u = reference.algorithm_1(ocl.model(start()), reference.split(features, words, B), B)
    state, _ = scan(start(), features, words)
    assert reference.distance(scores(state, features), features @ w @ u.T) < 1e-3
    assert reference.distance(state.word_gram, u.T @ u) < 1e-3
    np.testing.assert_array_equal(state.feature_inverse, state.feature_inverse.T)


def test_the_objective_settles_on_a_stationary_stream():
    """Theorem 1. Each stage is as long as all those before it."""
    unseen = synthetic.arrays(4000, D, M, seed=1)
    features, words = synthetic.arrays(2048 * B, D, M)
    state, seen, values = start(), 0, []
    for steps in (2, 8, 32, 128, 512, 2048):
        state = learn(
            state, reference.split(features[seen : steps * B], words[seen : steps * B], B)
        )
        seen = steps * B
        values.append(reference.objective(ocl.model(state), *unseen))
    falls = -np.diff(values)
    assert (falls > 0).all()
    assert falls[-1] < falls[0] / 10
    assert falls[-1] < 0.02 * values[-1]


def test_the_reported_loss_is_the_objective():
    state = learn(start(), BATCHES[:5])
    _, info = ocl.update(state, ocl.Batch(*BATCHES[5]))
    assert info.finite
    np.testing.assert_allclose(info.loss, reference.objective(ocl.model(state), *BATCHES[5]), 1e-4)


def test_the_rank_is_not_pinned_at_the_batch_size():
    state = learn(start(batch_size=4), reference.split(FEATURES, WORDS, 4))
    singular = np.linalg.svd(scores(state), compute_uv=False)
    assert singular[R - 1] > 1e-3 * singular[0]


def test_padding_and_repeated_ids_change_nothing():
    features, words = BATCHES[0]
    padded = np.pad(features, ((0, 5), (0, 0)))
    repeated = np.pad(np.hstack([words, words[:, :2]]), ((0, 5), (0, 1)), constant_values=-1)
    plain, plain_info = ocl.update(start(), ocl.Batch(features, words))
    other, other_info = ocl.update(start(), ocl.Batch(padded, repeated))
    assert reference.distance(scores(other), scores(plain)) < 1e-3
    np.testing.assert_allclose(other_info.loss, plain_info.loss, 1e-5)


def test_scan_equals_the_loop_and_traces_once():
    step = jax.jit(chex.assert_max_traces(lambda *args: ocl.update(*args), n=1))
    looped = functools.reduce(lambda s, batch: step(s, ocl.Batch(*batch))[0], BATCHES, start())
    assert reference.distance(scores(scan(start(), FEATURES, WORDS)[0]), scores(looped)) < 1e-4


def test_a_sweep_equals_the_loop():
    def train(hyper):
        return ocl.model(scan(start(hyper), FEATURES, WORDS)[0])

    grid = sweep.grid(ocl.Hyper(), alpha=[0.5, 2.0], beta=[1e-3, 1e-1])
    models = sweep.run(train, grid)
    for index in range(4):
        alone = learn(start(sweep.pick(grid, index)), BATCHES)
        swept = ocl.scores(sweep.pick(models, index), FEATURES)
        assert reference.distance(swept, scores(alone)) < 1e-3


def test_every_product_asks_for_the_highest_precision():
    assert jaxprs.precisions(ocl.update, start(), ocl.Batch(*BATCHES[0])) == {"HIGHEST"}
    assert jaxprs.precisions(lambda s: ocl.scores(ocl.model(s), FEATURES), start()) == {"HIGHEST"}


def test_only_gathers_and_scatters_touch_the_vocabulary():
    state = start(feature_prior=1e-4)  # Without the branch that forgetting takes now and then.
    touching = {
        equation.primitive.name
        for equation in jaxprs.equations(ocl.update, state, ocl.Batch(*BATCHES[0]))
        if any(M in getattr(variable.aval, "shape", ()) for variable in equation.invars)
    }
    assert touching - {"jit", "scan"} == {"gather", "scatter-add"}


def test_the_state_stays_float32_when_the_caller_uses_float64():
    with float64.scope():
        state = learn(start(keep_sums=True), [(FEATURES[:B].astype(float), WORDS[:B].astype(int))])
    assert {leaf.dtype.name for leaf in jax.tree.leaves(state)} == {"float32"}


@pytest.mark.parametrize(
    ("features", "words", "message"),
    [
        (FEATURES[:3], WORDS[:4], r"\(n, k\)"),
        (FEATURES[:3, :5], WORDS[:3], "takes 24 features"),
        (FEATURES[:3], WORDS[:3] * 1.0, "integer ids"),
    ],
)
def test_a_malformed_batch_is_refused(features, words, message):
    with pytest.raises(InputError, match=message):
        ocl.update(start(), ocl.Batch(features, words))


def test_a_setting_that_is_not_positive_is_refused():
    with pytest.raises(InputError, match="beta must be positive"):
        start(ocl.Hyper(beta=0.0))


def test_a_spoiled_inverse_shows_in_the_info():
    state = ocl.init(jax.random.key(0), ocl.Hyper(), num_features=12, num_words=9, rank=4)
    spoiled = state._replace(feature_inverse=np.full((12, 12), np.nan, np.float32))
    batch = ocl.Batch(*synthetic.arrays(16, 12, 9))
    assert ocl.update(state, batch)[1].finite
    assert not ocl.update(spoiled, batch)[1].finite
