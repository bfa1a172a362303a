"""What the finishing methods need to know of a program, and what they report."""

from typing import NamedTuple, Protocol

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

TARGET_RESIDUAL = 1e-9  # Each stage works until it gets here.
ACCEPTED_RESIDUAL = 1e-6  # Above this a solution counts as failed.


class Certificate(NamedTuple):
    """A point, and the evidence of how near it is to optimal."""

    x: Float[Array, " n"]
    gradient: Float[Array, " n"]  # Of the objective.
    multipliers: Float[Array, " k"]  # Of the equalities.
    residual: Float[Array, ""]
    gap: Float[Array, ""]

    @classmethod
    def unchecked(cls, x: Float[Array, " n"], equalities: int) -> "Certificate":
        unknown = jnp.asarray(jnp.inf, x.dtype)
        return cls(x, jnp.zeros_like(x), jnp.zeros(equalities, x.dtype), unknown, unknown)


class Status(NamedTuple):
    """How a solve ended."""

    converged: Bool[Array, ""]
    residual: Float[Array, ""]  # The largest violation of the optimality conditions.
    gap: Float[Array, ""]  # Primal less dual objective, relative to their size.
    steps: Int[Array, " 3"]  # Of ADMM, of polishing and of the interior-point method.


class Program(Protocol):
    """Minimise a convex quadratic with `equalities @ x = targets` and `0 <= x <= upper`."""

    equalities: Float[Array, "k n"]
    targets: Float[Array, " k"]
    upper: Float[Array, " n"]  # May be infinite. Zero pins a variable, as padding does.
    curvature: Float[Array, " n"]  # The Hessian's diagonal, kept above zero.

    def gradient(self, x: Float[Array, " n"]) -> Float[Array, " n"]: ...

    def hessian(self, variables: Int[Array, " f"]) -> Float[Array, "f f"]: ...

    def interior_point(self) -> Float[Array, " n"]:
        """A point strictly inside the bounds, at the scale of the solution."""

    def certify(self, x: Float[Array, " n"], multipliers: Float[Array, " k"]) -> Certificate:
        """Judges x. A program that can work out the multipliers ignores those it is given."""


def lagrangian_slope(program: Program, gradient: Array, multipliers: Array) -> Float[Array, " n"]:
    return gradient + jnp.sum(multipliers[:, None] * program.equalities, 0)


def complementarity(program: Program, x: Array, slope: Array) -> Float[Array, ""]:
    """The duality gap as a sum of small terms, not as a difference of two large objectives."""
    headroom = jnp.where(jnp.isfinite(program.upper), program.upper - x, 0)
    return jnp.sum(jnp.where(slope > 0, slope * x, -slope * headroom))


def kkt_residual(program: Program, x: Array, slope: Array, scale: Array) -> Float[Array, ""]:
    """The worse of the projected slope over `scale` and the equalities' relative error."""
    projected = jnp.clip(slope, (x - program.upper) * program.curvature, x * program.curvature)
    terms = program.equalities * x
    imbalance = jnp.abs(terms.sum(1) - program.targets) / (jnp.abs(terms).sum(1) + 1e-12)
    errors = jnp.concatenate([jnp.abs(projected) / scale, imbalance])
    return jnp.max(jnp.where(jnp.isnan(errors), jnp.inf, errors))
