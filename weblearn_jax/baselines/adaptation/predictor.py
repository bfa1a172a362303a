"""Concept classifiers behind an affine map of the features."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from weblearn_jax.core.precision import matmul
from weblearn_jax.core.types import ScoreKind
from weblearn_jax.mil.predict import ConceptModel


class MappedConceptModel(NamedTuple):
    """Classifiers for m words, as they are saved. Fields keep their names and meaning for good.

        z = x @ projection + offset
        scores(x) = gaussian(z, support; bandwidth) @ coefficients + z @ weights + bias

    z is not brought back to unit length. The support rows are already mapped, perhaps by another
    map than new photos take, so a map cannot in general be folded into a `ConceptModel`.
    """

    projection: Float[np.ndarray, "d k"]
    offset: Float[np.ndarray, " k"]
    support: Float[np.ndarray, "s k"]
    coefficients: Float[np.ndarray, "s m"]
    bandwidth: Float[np.ndarray, ""]
    weights: Float[np.ndarray, "k m"]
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
        mapped = matmul(jnp.asarray(unit_features, jnp.float32), self.projection) + self.offset
        return self._classifiers().scores(mapped)

    def select(self, word_ids: Sequence[int] | np.ndarray) -> "MappedConceptModel":
        """These words' classifiers, behind the same map."""
        return self._replace(**self._classifiers().select(word_ids)._asdict())

    def _classifiers(self) -> ConceptModel:
        return ConceptModel(*self[2:])
