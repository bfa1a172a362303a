"""Trained classifiers. Prediction needs no text."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from weblearn_jax.core import float64, kernels
from weblearn_jax.core.errors import InputError
from weblearn_jax.core.precision import matmul
from weblearn_jax.core.types import ScoreKind


class Model(NamedTuple):
    """One concept's classifier: sum_i coefficients_i kernel(points_i, x) + bias."""

    kernel: kernels.Kernel
    points: Float[Array, "s d"]
    coefficients: Float[Array, " s"]
    bias: Float[Array, ""]


@float64.entry_point
def decision(model: Model, features: Float[ArrayLike, "n d"]) -> Float[Array, "... n"]:
    """Each photo's decision value, or a row of them for each of a sweep's models.

    A negative's margin is -1 and a bag's is 2 sigma - 1.
    """
    shape, width = np.shape(features), model.points.shape[-1]
    if len(shape) != 2 or shape[1] != width:
        raise InputError(f"The model takes rows of {width} features, not an array of {shape}.")
    return _decision(model, features)


@jax.jit
def _decision(model: Model, features: Array) -> Array:
    if model.coefficients.ndim == 1:
        return _decision(jax.tree.map(lambda leaf: leaf[None], model), features)[0]
    if len(model.points) > 1:  # Stacked by a plain `vmap`, or from different problems.
        return jax.lax.map(lambda one: _decision(one, features), model)
    kernel = jax.tree.map(lambda leaf: leaf[0], model.kernel)
    values = kernels.expansion(kernel, features, model.points[0], model.coefficients.T)
    return (values + model.bias).T


class ConceptModel(NamedTuple):
    """Classifiers for m words, as they are saved. Fields keep their names and meaning for good.

        scores(x) = gaussian(x, support; bandwidth) @ coefficients + x @ weights + bias

    The words share the support rows, so each training photo is held once and meets each new photo
    once. A linear classifier has no support rows; a Gaussian one has zero weights.
    """

    support: Float[np.ndarray, "s d"]
    coefficients: Float[np.ndarray, "s m"]
    bandwidth: Float[np.ndarray, ""]
    weights: Float[np.ndarray, "d m"]
    bias: Float[np.ndarray, " m"]

    @property
    def score_kind(self) -> ScoreKind:
        return "margin"

    @property
    def is_linear(self) -> bool:
        return False

    @property
    def word_embeddings(self) -> None:
        return None

    def scores(self, unit_features: Float[ArrayLike, "n d"]) -> Float[Array, "n m"]:
        """Each word's score for each photo; above 0 says that the word applies."""
        features = jnp.asarray(unit_features, jnp.float32)
        scores = matmul(features, self.weights) + self.bias
        if len(self.support) and len(features):
            kernel = kernels.Gaussian(self.bandwidth)
            scores += kernels.expansion(kernel, features, self.support, self.coefficients)
        return scores

    def select(self, word_ids: Sequence[int] | np.ndarray) -> "ConceptModel":
        """These words' classifiers, without the support rows that only others use."""
        columns = np.asarray(word_ids, int)
        coefficients = np.asarray(self.coefficients)[:, columns]
        used = coefficients.any(axis=1)
        return self._replace(
            support=np.asarray(self.support)[used],
            coefficients=coefficients[used],
            weights=np.asarray(self.weights)[:, columns],
            bias=np.asarray(self.bias)[columns],
        )
