"""An SVM on features that are themselves kernel expansions over the training photos.

With features s(x) = A' k(x) and a linear kernel on them, the classifier is again one expansion
over the same photos. It therefore saves and scores like any other, however many features it used.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from weblearn_jax import mil
from weblearn_jax.baselines.privileged import photos
from weblearn_jax.core import float64, qp, sweep
from weblearn_jax.core.checks import validate
from weblearn_jax.core.errors import InputError
from weblearn_jax.core.precision import matmul


class Problem(NamedTuple):
    photos: photos.Problem
    expansions: Float[Array, "n k"]  # A: a column of coefficients for each feature.


class Hyper(NamedTuple):
    c: ArrayLike = 1.0
    visual: ArrayLike = 0.5  # The visual kernel's share of the variance, from 0 to 1.

    def validate(self) -> None:
        validate(self._replace(visual=1.0))


GRID = sweep.grid(Hyper(), c=(600.0, 3e3), visual=(0.5, 0.9))


@float64.entry_point
@jax.jit
def fit(problem: Problem, hyper: Hyper) -> tuple[mil.Model, qp.Status]:
    """Solves with the kernel `visual k(x, z) + (1 - visual) s(x) . s(z)`.

    The features are first scaled, all by one number, to the total variance of the visual kernel.
    """
    single, expansions = problem
    features = photos.centred(single, matmul(single.gram, expansions))
    scale = jnp.trace(photos.centred_gram(single)) / (jnp.sum(features**2) + 1e-12)
    weight = (1 - hyper.visual) * scale
    gram = hyper.visual * single.gram + weight * matmul(features, features.T)
    duals, bias, status = photos.svm(gram, single.labels, hyper.c * single.weights)

    through_features = weight * matmul(expansions, matmul(duals, features))
    # The SVM saw centred features, so their mean moves into the bias.
    live = jnp.abs(single.labels)
    bias -= matmul(live, matmul(single.gram, through_features)) / live.sum()
    in_range = jnp.clip(hyper.visual, 0, 1) == hyper.visual
    status = status._replace(converged=status.converged & in_range)
    return single.model(hyper.visual * duals + through_features, bias), status


def require_solved(column: int, status: Any) -> None:
    """Stops if the classifier behind one feature has not converged."""
    if not status.converged:
        raise InputError(
            f"The solver did not converge for column {column} of the text: its residual is "
            f"{status.residual:.1e}, above {qp.ACCEPTED_RESIDUAL:g}. Try another method."
        )
