"""mi-SVM (Andrews, Tsochantaridis and Hofmann, 2002), by the heuristic in their figure 1.

Every photo of a positive bag starts positive. An SVM is trained, those photos take the labels
that it predicts, and a bag left with no positive keeps its best photo. This repeats until no label
changes. Departure: it also stops after 50 rounds, which `Info.settled` reports.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from weblearn_jax import mil
from weblearn_jax.baselines.privileged import photos
from weblearn_jax.core import float64, sweep
from weblearn_jax.core.checks import validate
from weblearn_jax.core.precision import matmul

MAX_ROUNDS = 50


class Hyper(NamedTuple):
    c: ArrayLike = 1.0

    def validate(self) -> None:
        validate(self)


class Info(NamedTuple):
    converged: Bool[Array, ""]  # Whether the last SVM was solved.
    residual: Float[Array, ""]
    settled: Bool[Array, ""]
    rounds: Int[Array, ""]
    labels: Float[Array, " n"]  # As imputed.


_State = tuple[Array, Array, Info]  # The coefficients and the bias lead.


@float64.entry_point
@jax.jit
def fit(problem: photos.Problem, hyper: Hyper) -> tuple[mil.Model, Info]:
    def unsettled(state: _State) -> Array:
        info = state[2]
        return info.converged & ~info.settled & (info.rounds < MAX_ROUNDS)

    def relabel(state: _State) -> _State:
        old = state[2]
        coefficients, bias, status = photos.svm(problem.gram, old.labels, hyper.c * problem.weights)
        labels = _impute(problem, matmul(problem.gram, coefficients) + bias)
        settled = (labels == old.labels).all()
        info = Info(status.converged, status.residual, settled, old.rounds + 1, labels)
        return coefficients, bias, info

    zero = jnp.zeros(())
    start = Info(jnp.asarray(True), zero, jnp.asarray(False), jnp.asarray(0), problem.labels)
    state = jnp.zeros_like(problem.labels), zero, start
    coefficients, bias, info = jax.lax.while_loop(unsettled, relabel, state)
    return problem.model(coefficients, bias), info


def _impute(problem: photos.Problem, values: Float[Array, " n"]) -> Float[Array, " n"]:
    rows, bag = jnp.arange(len(values)), problem.bag
    highest = jax.ops.segment_max(values, bag, len(rows))[bag]
    best = jax.ops.segment_min(jnp.where(values == highest, rows, len(rows)), bag, len(rows))[bag]
    return jnp.where(bag >= 0, jnp.where((values > 0) | (rows == best), 1, -1), problem.labels)


# At high prices the first SVM fits every caption, and no label ever changes.
_GRID = sweep.grid(Hyper(), c=(200.0, 600.0, 2e3))
METHOD = mil.Method(fit, _GRID, Hyper(), text="none", build=photos.build)
