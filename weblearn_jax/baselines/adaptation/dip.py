"""Domain invariant projection (Baktashmotlagh, Harandi, Lovell and Salzmann, ICCV 2013)."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from weblearn_jax.baselines.adaptation.checks import checked_inputs
from weblearn_jax.baselines.adaptation.maps import (
    FeatureMap,
    principal,
    relative_gaussian,
    shared_map,
)
from weblearn_jax.core import float64
from weblearn_jax.core.checks import validate
from weblearn_jax.core.linalg import cholesky, solve_lower
from weblearn_jax.core.precision import matmul

_SUFFICIENT_DECREASE = 1e-4
_SHORTEST_STEP = 1e-6


class DIPHyper(NamedTuple):
    rank: ArrayLike = 20
    width: ArrayLike = 1.0  # The bandwidth, in units of the root of the source's total variance.
    steps: ArrayLike = 20  # Tries of a step, each one evaluation of the kernel.

    def validate(self) -> None:
        validate(self)


class _Search(NamedTuple):
    basis: Float[Array, "d k"]
    value: Float[Array, ""]
    gradient: Float[Array, "d k"]
    direction: Float[Array, "d k"]
    length: Float[Array, ""]  # Of the next step.


@float64.entry_point
def dip(
    source: ArrayLike, target: ArrayLike, hyper: DIPHyper, *, max_rank: int | None = None
) -> FeatureMap:
    """An orthonormal W that lowers the Gaussian MMD between the projected domains.

    Conjugate gradients on the Grassmann manifold start from the principal directions of both
    domains together. They move by a QR retraction where the paper follows geodesics, and the
    bandwidth comes from the source's mean squared distance, not its median. This is plain DIP,
    without the class-clustering term. `max_rank` caps a traced rank.
    """
    return _dip(*checked_inputs(source, target, hyper, max_rank))


@functools.partial(jax.jit, static_argnums=3)
def _dip(source: Array, target: Array, hyper: DIPHyper, columns: int) -> FeatureMap:
    rows = jnp.concatenate([source, target]) - source.mean(0)
    signs = jnp.append(
        jnp.full(len(source), 1 / len(source)), jnp.full(len(target), -1 / len(target))
    )
    kernel = relative_gaussian(source, hyper.width)
    start = principal(rows, hyper.rank, columns)
    unused = jnp.diag(1.0 * ~start.any(0))

    def evaluate(basis: Array) -> tuple[Array, Array]:
        """The squared MMD and its gradient on the manifold, from one pass over the kernel."""
        points = matmul(rows, basis)
        terms = signs[:, None] * jnp.pad(points, ((0, 0), (1, 0)), constant_values=1)
        sums = signs[:, None] * matmul(kernel(points, points), terms)
        slope = 2 * (sums[:, 1:] - sums[:, :1] * points) / jnp.square(kernel.bandwidth)
        return sums[:, 0].sum(), _tangent(basis, matmul(rows.T, slope))

    def advance(state: tuple[Array, _Search]) -> tuple[Array, _Search]:
        count, now = state
        move = now.length * now.direction / (jnp.linalg.norm(now.direction) + 1e-300)
        moved = now.basis + move
        basis = solve_lower(cholesky(matmul(moved.T, moved) + unused), moved.T).T
        value, gradient = evaluate(basis)

        change = jnp.sum(gradient * (gradient - now.gradient))  # Polak and Ribiere's rule.
        memory = jnp.maximum(change, 0) / (jnp.sum(now.gradient**2) + 1e-300)
        direction = memory * _tangent(basis, now.direction) - gradient
        direction = jnp.where(jnp.sum(direction * gradient) < 0, direction, -gradient)

        taken = _Search(basis, value, gradient, direction, jnp.minimum(1.5 * now.length, 1))
        refused = now._replace(length=now.length / 3)
        better = value < now.value + _SUFFICIENT_DECREASE * jnp.sum(move * now.gradient)
        return count + 1, jax.tree.map(lambda a, b: jnp.where(better, a, b), taken, refused)

    value, gradient = evaluate(start)
    _, found = jax.lax.while_loop(
        lambda state: (state[0] < hyper.steps) & (state[1].length > _SHORTEST_STEP),
        advance,
        (jnp.asarray(0), _Search(start, value, gradient, -gradient, jnp.asarray(0.25))),
    )
    return shared_map(source, found.basis)


def _tangent(basis: Array, matrix: Array) -> Array:
    return matrix - matmul(basis, matmul(basis.T, matrix))
