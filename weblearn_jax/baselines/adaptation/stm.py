"""The selective transfer machine (Chu, De la Torre and Cohn, CVPR 2013)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from weblearn_jax import mil
from weblearn_jax.baselines.adaptation.checks import dense_gram
from weblearn_jax.baselines.adaptation.kmm import LEAST_WEIGHT, match_means, target_affinity
from weblearn_jax.baselines.adaptation.rounds import RoundsInfo, Trained
from weblearn_jax.core import float64, sweep
from weblearn_jax.core.checks import validate

_SETTLED = 1e-3  # The mean change in a row's weight.


class STMHyper(NamedTuple):
    c: ArrayLike = 1.0  # The price of slack.
    lam: ArrayLike = 1.0  # The price of the mismatch with the target. Large values give KMM.
    bound: ArrayLike = 1e3  # This and `leeway` are as in `KMMHyper`.
    leeway: ArrayLike = 1.0
    max_rounds: ArrayLike = 5

    def validate(self) -> None:
        validate(self)


@float64.entry_point
def stm(problem: mil.Problem, hyper: STMHyper) -> tuple[mil.Model, RoundsInfo]:
    """Minimises |w|^2 / 2 + c s . loss + lam (s'Ks / 2 - kappa . s) over an SVM and weights s.

    The two are solved in turn, starting from KMM's weights, towards a local optimum. The loss is
    the hinge, where the paper's primal solver smooths it. The problem needs a target.
    """
    hyper.validate()
    return _stm(problem, hyper)


@jax.jit
def _stm(problem: mil.Problem, hyper: STMHyper) -> tuple[mil.Model, RoundsInfo]:
    gram, kappa, live = dense_gram(problem), target_affinity(problem), problem.labels != 0
    prices = hyper.c * problem.weights

    def alternate(state: tuple[Trained, Array, Array]) -> tuple[Trained, Array, Array]:
        svm, before, _ = state
        appeal = kappa - prices * svm.slack / hyper.lam
        weights, status = match_means(gram, appeal, live, hyper.bound, hyper.leeway)
        svm = svm._replace(residual=jnp.maximum(svm.residual, status.residual))
        svm = svm.again(problem, problem.labels, prices * jnp.maximum(weights, LEAST_WEIGHT))
        return svm, weights, jnp.abs(weights - before).sum() < _SETTLED * live.sum()

    svm, _, settled = jax.lax.while_loop(
        lambda state: (state[0].rounds < hyper.max_rounds) & ~state[2],
        alternate,
        (Trained.before_any(problem), jnp.full(len(live), jnp.inf), jnp.asarray(False)),
    )
    return svm.result(problem, settled)


# The source's captions cannot judge adaptation, so there is one setting. Each class weighs 1.
STM = mil.Method(
    stm, sweep.grid(STMHyper(c=2e3)), STMHyper(), bagged=False, text="none", adapts=True
)
