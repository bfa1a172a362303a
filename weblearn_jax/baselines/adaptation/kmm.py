"""Kernel mean matching (Huang, Smola, Gretton, Borgwardt and Schoelkopf, NIPS 2006)."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from weblearn_jax import mil
from weblearn_jax.baselines.adaptation.checks import checked_domains, dense_gram
from weblearn_jax.baselines.adaptation.maps import relative_gaussian
from weblearn_jax.core import float64, qp
from weblearn_jax.core.checks import validate
from weblearn_jax.core.errors import InputError
from weblearn_jax.core.precision import matmul

# A class of all-zero weights would leave the classifier that follows without a solution.
LEAST_WEIGHT = 1e-4


class KMMHyper(NamedTuple):
    """The limits default to the paper's."""

    width: ArrayLike = 1.0  # The bandwidth, in units of the root of the source's total variance.
    bound: ArrayLike = 1e3  # B, the largest weight.
    leeway: ArrayLike = 1.0  # The mean weight is within leeway (1 - 1 / sqrt(n)) of 1.

    def validate(self) -> None:
        validate(self)


class Reweighting(NamedTuple):
    """KMM in front of a `mil.Method`, under the classifier's own kernel.

    Each training problem is weighted afresh. A bag counts as one row, its photos' mean, and its
    weight multiplies the price of its slack.
    """

    bound: float = 1e3
    leeway: float = 1.0

    def before(self, method: mil.Method) -> mil.Method:
        validate(self)
        return method._replace(fit=functools.partial(_fit_weighted, method.fit, self), adapts=True)


@float64.entry_point
def kmm(
    source: ArrayLike, target: ArrayLike, hyper: KMMHyper
) -> tuple[Float[Array, " n"], qp.Status]:
    """Weights that bring the source's mean nearest to the target's under a Gaussian kernel."""
    hyper.validate()
    return _kmm(*checked_domains(source, target), hyper)


@jax.jit
def _kmm(source: Array, target: Array, hyper: KMMHyper) -> tuple[Array, qp.Status]:
    kernel = relative_gaussian(source, hyper.width)
    kappa = len(source) * kernel(source, target).mean(1)
    live = jnp.ones(len(source), bool)
    return match_means(kernel(source, source), kappa, live, hyper.bound, hyper.leeway)


def match_means(
    gram: Float[Array, "n n"],
    kappa: Float[Array, " n"],
    live: Bool[Array, " n"],
    bound: ArrayLike,
    leeway: ArrayLike,
) -> tuple[Float[Array, " n"], qp.Status]:
    """Minimises w'Kw / 2 - kappa . w within the limits of `KMMHyper`."""
    count = live.sum()
    margin = leeway * (count - jnp.sqrt(count))
    # One more variable turns the range of the weights' sum into an equality.
    program = qp.BoxProblem(
        quadratic=jnp.pad(gram, (0, 1)),
        linear=jnp.append(-kappa * live, 0),
        equalities=jnp.append(live, 1.0)[None],
        targets=(count + margin)[None],
        upper=jnp.append(bound * live, 2 * margin),
    )
    weights, _, status = qp.solve_box(program)
    return weights[:-1], status


def target_affinity(problem: mil.Problem) -> Float[Array, " m"]:
    """The paper's kappa: each row's mean kernel to the target, times the number of rows."""
    if problem.mismatch is None:
        raise InputError("KMM and STM need a target: pass `target=` to mil.problem.")
    live = jnp.abs(problem.labels)
    return matmul(dense_gram(problem), live) - live.sum() * problem.mismatch


@float64.entry_point
def _fit_weighted(
    fit: Callable[[mil.Problem, Any], tuple[mil.Model, Any]],
    limits: Reweighting,
    problem: mil.Problem,
    hyper: Any,
) -> tuple[mil.Model, Any]:
    kappa = target_affinity(problem)
    weights, status = match_means(dense_gram(problem), kappa, problem.labels != 0, *limits)
    weighted = problem._replace(weights=problem.weights * jnp.maximum(weights, LEAST_WEIGHT))
    model, info = fit(weighted, hyper)
    return model, info._replace(
        converged=info.converged & status.converged,
        residual=jnp.maximum(info.residual, status.residual),
    )
