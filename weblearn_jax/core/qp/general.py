"""Dense programs outside the margin family, such as kernel mean matching."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from weblearn_jax.core import float64
from weblearn_jax.core.precision import matmul
from weblearn_jax.core.qp.interior import interior_point
from weblearn_jax.core.qp.program import (
    ACCEPTED_RESIDUAL,
    Certificate,
    Status,
    complementarity,
    kkt_residual,
    lagrangian_slope,
)


class BoxProblem(NamedTuple):
    """Minimise x'Qx / 2 + linear . x with `equalities @ x = targets` and `0 <= x <= upper`."""

    quadratic: Float[Array, "n n"]
    linear: Float[Array, " n"]
    equalities: Float[Array, "k n"]
    targets: Float[Array, " k"]
    upper: Float[Array, " n"]  # May be infinite. Zero pins a variable, as padding does.


class _BoxProgram:
    def __init__(self, problem: BoxProblem) -> None:
        arrays = (jnp.asarray(leaf, float) for leaf in problem)
        self.quadratic, self.linear, self.equalities, self.targets, self.upper = arrays
        self.curvature = jnp.diagonal(self.quadratic) + 1e-12

    def gradient(self, x: Float[Array, " n"]) -> Float[Array, " n"]:
        return matmul(self.quadratic, x) + self.linear

    def hessian(self, variables: Int[Array, " f"]) -> Float[Array, "f f"]:
        return self.quadratic[variables[:, None], variables]

    def interior_point(self) -> Float[Array, " n"]:
        return jnp.minimum(self.upper / 2, 1)

    def certify(self, x: Float[Array, " n"], multipliers: Float[Array, " k"]) -> Certificate:
        gradient = self.gradient(x)
        slope = lagrangian_slope(self, gradient, multipliers)
        scale = jnp.max(jnp.abs(self.linear) + jnp.abs(gradient)) + 1e-300
        gap = complementarity(self, x, slope) / (scale * x.sum() + 1e-300)
        return Certificate(x, gradient, multipliers, kkt_residual(self, x, slope, scale), gap)


@float64.entry_point
@jax.jit
def solve_box(problem: BoxProblem) -> tuple[Float[Array, " n"], Float[Array, " k"], Status]:
    """The solution, the equalities' multipliers and the status.

    With no structure to share, ADMM has no edge, so this is the interior-point stage alone.
    """
    best, steps = interior_point(_BoxProgram(problem))
    converged = best.residual <= ACCEPTED_RESIDUAL
    return (
        best.x,
        best.multipliers,
        Status(converged, best.residual, best.gap, jnp.array([0, 0, steps])),
    )
