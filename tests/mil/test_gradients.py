"""Derivatives of the solvers against central differences."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.mil.test_solvers import DEGENERATE, SHAPE, draw
from tests.slow import slow
from weblearn_jax import float64_scope, mil
from weblearn_jax.core.float64 import Float64RequiredError

RANDOM = np.random.default_rng(0)
PHOTOS, MIXTURE = RANDOM.normal(size=(9, 6)), RANDOM.normal(size=9)


@pytest.fixture
def float64():
    with float64_scope():
        yield


def inputs(data):
    named = {name: value for name, value in data._asdict().items() if name != "sizes"}
    hyper = mil.DAHyper(c1=1.3, c2=0.7, gamma=0.5, sigma=0.8, c3=0.45, lam=3.0)
    weights = np.random.default_rng(1).uniform(0.5, 1.5, 48)
    return named | hyper._asdict() | {"weights": weights}


def outcome(given, of_slack, **options):
    """A number that depends on the coefficients, the bias, the slack and theta."""
    hyper = mil.DAHyper(*(given[name] for name in mil.DAHyper._fields))
    arrays = {name: value for name, value in given.items() if name not in hyper._fields}
    problem = mil.problem(**arrays, bag_size=draw().sizes, shape=SHAPE, **options)
    model, info = mil.smil_pi_da(problem, hyper)
    slack, theta = mil.bag_slack(problem, info), mil.source_weights(problem, info)
    return MIXTURE @ jnp.tanh(mil.decision(model, PHOTOS)) + of_slack * (slack[2] + theta[0]), info


with_gradient = jax.jit(jax.value_and_grad(outcome, has_aux=True), static_argnames="rank")


def assert_matches_differences(given, step=1e-5, **options):
    (_, info), gradient = with_gradient(given, 1.0, **options)
    assert info.converged
    for name, value in given.items():
        direction = np.random.default_rng(2).normal(size=np.shape(value)) * np.mean(np.abs(value))
        up, down = (
            with_gradient(given | {name: _like(value, value + h * direction)}, 1.0, **options)[0][0]
            for h in (step, -step)
        )
        expected = pytest.approx(float(up - down) / (2 * step), rel=1e-4, abs=1e-7)
        assert float(np.sum(gradient[name] * direction)) == expected, name
    return info, gradient


def _like(old, new):
    return float(new) if isinstance(old, float) else new


@pytest.mark.parametrize("seed", range(4))
def test_every_input_has_the_right_gradient(float64, seed):
    _, gradient = assert_matches_differences(inputs(draw(seed)))
    assert all(np.abs(gradient[name]).max() > 1e-4 for name in ("c2", "bandwidth", "negatives"))


def test_gradients_hold_when_the_bags_take_slack_that_follows_the_text(float64):
    _, gradient = assert_matches_differences(inputs(draw()) | {"c1": 1.1, "c2": 0.3, "c3": 1.1})
    assert all(np.abs(slope).max() > 1e-4 for slope in gradient.values())


@pytest.mark.parametrize("case", [case for case in DEGENERATE if case != "one bag"])
@pytest.mark.parametrize("price", [0.01, 1.0, 100.0])
def test_gradients_are_finite_at_a_degenerate_solution(float64, case, price):
    given = inputs(DEGENERATE[case](draw())) | {"c1": price, "c2": price, "weights": np.ones(48)}
    (_, info), gradient = with_gradient(given, 1.0)
    assert info.converged
    assert all(np.isfinite(slope).all() for slope in gradient.values())
    # Theta need not be unique, but the decision values are, so their gradient is moderate too.
    assert all(np.abs(slope).max() < 1e4 for slope in with_gradient(given, 0.0)[1].values())


@slow
def test_the_low_rank_form_has_the_right_gradients(float64):
    assert_matches_differences(inputs(draw(1)), step=1e-4, rank=12)


@slow
def test_a_map_of_gradients_through_a_closure_equals_differences(float64):
    data = draw()._replace(target=None)

    def total(scale):
        def kernel(a, b):
            return (scale * a @ b.T + 1) ** 2

        model, _ = mil.smil_pi(data.problem(kernel=kernel), mil.Hyper(c1=0.4, c2=0.9))
        return mil.decision(model, PHOTOS).sum()

    step = 1e-6
    values, slopes = jax.vmap(jax.value_and_grad(total))(0.1 + step * np.array([-1, 0, 1]))
    assert float(slopes[1]) == pytest.approx(float(values[2] - values[0]) / (2 * step), rel=1e-4)


def test_a_gradient_outside_float64_says_what_to_do():
    problem = draw().problem()
    with pytest.raises(Float64RequiredError, match="float64_scope"):
        jax.grad(lambda c2: mil.smil_pi(problem, mil.Hyper(c2=c2))[0].bias)(1.0)
