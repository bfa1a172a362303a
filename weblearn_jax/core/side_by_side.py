"""Several predictors as one, so that a source is read once for them all."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from weblearn_jax.core.types import ScoreKind


class SideBySide(NamedTuple):
    """Column j is column `columns[j]` of the parts' scores, laid end to end."""

    parts: tuple[Any, ...]  # Predictors. The first says what the scores mean.
    columns: Int[np.ndarray, "m"]

    @property
    def score_kind(self) -> ScoreKind:
        return self.parts[0].score_kind

    @property
    def is_linear(self) -> bool:
        return all(part.is_linear for part in self.parts)

    @property
    def word_embeddings(self) -> None:
        return None

    def scores(self, features: Float[Array, "n d"]) -> Float[Array, "n m"]:
        return jnp.hstack([part.scores(features) for part in self.parts])[:, self.columns]

    def select(self, words: Int[np.ndarray, "chosen"]) -> "SideBySide":
        return self._replace(columns=self.columns[words])

    def directions(self) -> Float[Array, "all d"]:
        return jnp.vstack([part.directions() for part in self.parts])

    def from_products(self, products: Float[Array, "n all"]) -> Float[Array, "n m"]:
        ends = np.cumsum([len(part.directions()) for part in self.parts])
        shares = zip(self.parts, jnp.split(products, ends[:-1], axis=1), strict=True)
        return jnp.hstack([part.from_products(share) for part, share in shares])[:, self.columns]
