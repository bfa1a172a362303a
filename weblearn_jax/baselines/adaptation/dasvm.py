"""The domain adaptation SVM (Bruzzone and Marconcini, IEEE TPAMI 2010)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from weblearn_jax import mil
from weblearn_jax.baselines.adaptation.checks import dense_gram
from weblearn_jax.baselines.adaptation.rounds import RoundsInfo, Trained
from weblearn_jax.core import float64, sweep
from weblearn_jax.core.checks import validate
from weblearn_jax.core.errors import InputError
from weblearn_jax.core.precision import matmul
from weblearn_jax.mil.bags import Pooling

_ON_MARGIN = 1e-6  # Decision values are known to about this.


class DASVMHyper(NamedTuple):
    c: ArrayLike = 1.0  # The price of a source row's slack at first.
    least: ArrayLike = 0.01  # C* / C: where a target row's price starts and the source's ends.
    tau: ArrayLike = 0.5  # The share of c that a target row's price rises to.
    gamma: ArrayLike = 10  # The rounds over which both prices move.
    rho: ArrayLike = 0.05  # The share of the target labelled on each side in a round.
    beta: ArrayLike = 0.03  # The share of it that may stay undecided.
    max_rounds: ArrayLike = 100

    def validate(self) -> None:
        validate(self)


class _State(NamedTuple):
    svm: Trained
    labels: Float[Array, " m"]  # For the next SVM.
    ages: Float[Array, " m"]  # Rounds for which a target row has kept its label.
    settled: Bool[Array, ""]


@float64.entry_point
def dasvm(
    problem: mil.Problem, hyper: DASVMHyper, *, target_rows: int | None = None
) -> tuple[mil.Model, RoundsInfo]:
    """Replaces the source by the target, a few rows a round, retraining an SVM each time.

    A round labels the target rows just inside each margin, frees those whose label has flipped,
    and drops as many source rows from the far end of each side. It stops when the source is gone
    and few target rows are undecided. Unlike the paper, it also stops rather than lose a whole
    class, takes rho as a share, and has no circular validation.

    Args:
        problem: Bags of one, with the target's photos appended to the negatives. Their labels
            are ignored, and each takes the mean weight of a source row.
        hyper: The setting.
        target_rows: How many of the last negatives are the target.
    """
    hyper.validate()
    if not target_rows or target_rows < 0:
        raise InputError(
            "DASVM trains on the target's photos: append them to the negatives and give "
            "target_rows, or call adaptation.train_adapted, which does both."
        )
    return _dasvm(problem, hyper, target_rows)


@jax.jit
def _dasvm(
    problem: mil.Problem, hyper: DASVMHyper, target_rows: int
) -> tuple[mil.Model, RoundsInfo]:
    gram, live = dense_gram(problem), problem.labels != 0
    assert isinstance(problem.readout, Pooling)
    owners = problem.readout.rows
    in_source = jnp.arange(len(live)) < live.sum() - target_rows
    in_target = live & ~in_source
    weights = jnp.where(in_source, problem.weights, problem.weights.mean(where=in_source))
    quota, tolerated = jnp.ceil(hyper.rho * target_rows), jnp.ceil(hyper.beta * target_rows)

    def advance(state: _State) -> _State:
        shares = jnp.where(in_source, *_price_shares(hyper, state.svm.rounds, state.ages))
        svm = state.svm.again(problem, state.labels, hyper.c * weights * shares)
        values = matmul(gram, jax.ops.segment_sum(svm.coefficients, owners, len(live))) + svm.bias
        sides, depth = jnp.where(values >= 0, 1.0, -1.0), jnp.abs(values)

        labelled = state.labels != 0
        undecided = in_target & ~labelled & (depth <= 1 + _ON_MARGIN)
        flipped = in_target & labelled & (sides != state.labels)
        labels = jnp.where(flipped, 0, state.labels)
        for side in (1.0, -1.0):
            added = _deepest(undecided & (sides == side), depth, quota)
            count = jnp.where(undecided.any(), added.sum(), quota)
            dropped = _deepest(in_source & labelled & (sides == side), depth, count)
            labels = jnp.where(added, side, jnp.where(dropped, 0, labels))

        calm = (undecided.sum() <= tolerated) & (flipped.sum() <= tolerated)
        one_class = ~((labels > 0).any() & (labels < 0).any())
        settled = (calm & ~(in_source & labelled).any()) | one_class
        return _State(svm, labels, (state.ages + 1) * (labels != 0), settled)

    labels = problem.labels * in_source
    last = jax.lax.while_loop(
        lambda state: (state.svm.rounds < hyper.max_rounds) & ~state.settled,
        advance,
        _State(Trained.before_any(problem), labels, jnp.zeros(len(live)), jnp.asarray(False)),
    )
    return last.svm.result(problem, last.settled)


def _price_shares(hyper: DASVMHyper, rounds: Array, ages: Array) -> tuple[Array, Array]:
    """The source's share of c falls, and each target row's rises, along a parabola."""
    fall = jnp.minimum(rounds / hyper.gamma, 1) ** 2
    rise = jnp.clip((ages - 1) / jnp.maximum(hyper.gamma - 1, 1), 0, 1) ** 2
    least = jnp.asarray(hyper.least)
    return 1 + (least - 1) * fall, least + (hyper.tau - least) * rise


def _deepest(among: Bool[Array, " m"], depth: Array, count: Array) -> Bool[Array, " m"]:
    places = jnp.argsort(jnp.argsort(jnp.where(among, -depth, jnp.inf)))
    return among & (places < count)


# The source's captions cannot judge adaptation, so there is one setting. Each class weighs 1.
DASVM = mil.Method(
    dasvm, sweep.grid(DASVMHyper(c=2e3)), DASVMHyper(), bagged=False, text="none", adapts=True
)
