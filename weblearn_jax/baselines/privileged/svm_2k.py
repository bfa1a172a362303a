"""SVM-2K (Farquhar, Hardoon, Meng, Shawe-Taylor and Szedmak, 2005): two SVMs made to agree.

    minimise  |w|^2 / 2 + |v|^2 / 2 + sum_i (c xi_i + c_text xi'_i + d eta_i)
    with      y_i f(x_i) >= 1 - xi_i,  y_i g(t_i) >= 1 - xi'_i,  |f(x_i) - g(t_i)| <= eta_i + eps

where f has the weights w, and g the weights v and a linear kernel on the text. Departure: only f
predicts, not the mean of the two, since new photos have no text.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike

from weblearn_jax import mil
from weblearn_jax.baselines.privileged import photos
from weblearn_jax.core import float64, qp, sweep
from weblearn_jax.core.checks import validate
from weblearn_jax.core.precision import matmul


class Hyper(NamedTuple):
    c: ArrayLike = 1.0
    c_text: ArrayLike = 1.0
    d: ArrayLike = 0.1  # The price of disagreement.
    eps: ArrayLike = 0.01  # Disagreement that is free.

    def validate(self) -> None:
        validate(self)


@float64.entry_point
@jax.jit
def fit(problem: photos.Problem, hyper: Hyper) -> tuple[mil.Model, qp.Status]:
    """Solves the dual, whose blocks price f's margins, g's, f - g and g - f.

    With eps > 0 no photo uses both of the last two, so the paper's bound on their sum is a box.
    """
    labels, text = problem.labels, photos.text_of(problem)
    live, none = jnp.abs(labels), jnp.zeros_like(labels)
    # The sign with which each variable enters the coefficients of f, and of g.
    signs = jnp.block([[labels, none, -live, live], [none, labels, live, -live]])
    grams = photos.centred_gram(problem), matmul(text, text.T)
    visual, textual = (
        jnp.tile(gram, (4, 4)) * jnp.outer(sign, sign)
        for gram, sign in zip(grams, signs, strict=True)
    )
    linear = jnp.outer(jnp.array([-1, -1, hyper.eps, hyper.eps]), live).ravel()
    upper = jnp.outer(jnp.array([hyper.c, hyper.c_text, hyper.d, hyper.d]), problem.weights).ravel()
    x, biases, status = qp.solve_box(
        qp.BoxProblem(visual + textual, linear, signs, jnp.zeros(2), upper)
    )
    coefficients = (signs[0] * x).reshape(4, -1).sum(0)
    centre = matmul(live, matmul(problem.gram, coefficients)) / live.sum()
    return problem.model(coefficients, biases[0] - centre), status


_GRID = sweep.stack([Hyper(c, c, c / 10) for c in np.array([200.0, 600.0, 2e3])])
# Four variables a photo make the dual costly, so folds are kept to the size of the paper's draw.
METHOD = mil.Method(
    fit, _GRID, Hyper(), bagged=False, text="all", build=photos.build, most_of_a_class=384
)
