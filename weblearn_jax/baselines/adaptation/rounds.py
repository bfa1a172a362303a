"""The state of a classifier that is retrained in rounds, as STM and DASVM are."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from weblearn_jax import mil
from weblearn_jax.core import qp


class RoundsInfo(NamedTuple):
    converged: Bool[Array, ""]  # Whether every QP was solved.
    residual: Float[Array, ""]  # The worst of theirs.
    settled: Bool[Array, ""]  # Whether the method's own rule ended it, before the cap on rounds.
    rounds: Int[Array, ""]
    labels: Float[Array, " m"]  # Of the last SVM; 0 for padding and for rows left out.
    prices: Float[Array, " m"]  # Of each row's slack in the last SVM.


class Trained(NamedTuple):
    """The latest SVM."""

    coefficients: Float[Array, " s"]
    bias: Float[Array, ""]
    slack: Float[Array, " m"]
    residual: Float[Array, ""]
    labels: Float[Array, " m"]
    prices: Float[Array, " m"]
    rounds: Int[Array, ""]

    @classmethod
    def before_any(cls, problem: mil.Problem) -> "Trained":
        rows, zero = jnp.zeros(len(problem.labels)), jnp.zeros(())
        return cls(jnp.zeros(len(problem.points)), zero, rows, zero, rows, rows, jnp.asarray(0))

    def again(self, problem: mil.Problem, labels: Array, prices: Array) -> "Trained":
        changed = problem._replace(labels=labels, weights=prices)
        model, info = mil.smil(changed, mil.Hyper(sigma=1.0))
        worst = jnp.maximum(self.residual, info.residual)
        slack, rounds = info.padded_slack, self.rounds + 1
        return Trained(model.coefficients, model.bias, slack, worst, labels, prices, rounds)

    def result(self, problem: mil.Problem, settled: ArrayLike) -> tuple[mil.Model, RoundsInfo]:
        model = mil.Model(problem.kernel, problem.points, self.coefficients, self.bias)
        converged = self.residual <= qp.ACCEPTED_RESIDUAL
        return model, RoundsInfo(
            converged, self.residual, jnp.asarray(settled), self.rounds, self.labels, self.prices
        )
