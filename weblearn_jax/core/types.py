"""The batch and the model that OCL and its baselines share."""

from typing import Literal, NamedTuple, Protocol

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from weblearn_jax.core.precision import matmul


class Batch(NamedTuple):
    """Photos and their words. A row of zeros with no words is padding, and has no effect."""

    features: Float[Array, "n d"]
    words: Int[Array, "n k"]  # Word ids, padded with -1.


# A probability; a margin, above 0 where the word applies; or a score that only ranks.
ScoreKind = Literal["probability", "margin", "rank"]


class Predictor(Protocol):
    """What the commands ask of a model of any method."""

    @property
    def score_kind(self) -> ScoreKind: ...

    @property
    def is_linear(self) -> bool:
        """Whether it is also a `LinearPredictor`."""

    @property
    def word_embeddings(self) -> Float[ArrayLike, "m e"] | None:
        """Rows that lie close for words that fire on the same photos, if it has such."""

    def scores(self, features: Float[Array, "n d"], /) -> Float[Array, "n m"]: ...

    def select(self, words: Int[np.ndarray, "chosen"], /) -> "Predictor": ...


class LinearPredictor(Predictor, Protocol):
    """One whose `scores(x)` equals `from_products(x @ directions().T)`."""

    def directions(self) -> Float[Array, "m d"]: ...

    def from_products(self, products: Float[Array, "n m"], /) -> Float[Array, "n m"]: ...


class LinearModel(NamedTuple):
    """Scores X W U' (equation 2 of the OCL paper), plus a bias where a method has one."""

    projection: Float[Array, "d r"]
    embeddings: Float[Array, "m r"]
    bias: Float[Array, "m"] | None = None

    @property
    def score_kind(self) -> ScoreKind:
        return "rank"

    @property
    def is_linear(self) -> bool:
        return True

    @property
    def word_embeddings(self) -> Float[Array, "m r"]:
        return self.embeddings

    def directions(self) -> Float[Array, "m d"]:
        return matmul(self.embeddings, self.projection.T)

    def scores(self, features: Float[ArrayLike, "n d"]) -> Float[Array, "n m"]:
        # multi_dot picks the cheaper order: for a few words, W U' comes first.
        factors = [jnp.atleast_2d(jnp.asarray(features)), self.projection, self.embeddings.T]
        return self.from_products(jnp.linalg.multi_dot(factors, precision="highest"))

    def from_products(self, products: Float[Array, "n m"]) -> Float[Array, "n m"]:
        """The scores, given X W U'."""
        return products if self.bias is None else products + self.bias

    def select(self, words: Int[np.ndarray, "chosen"]) -> "LinearModel":
        """The same model for some of its words, in that order."""
        bias = None if self.bias is None else self.bias[words]
        return LinearModel(self.projection, self.embeddings[words], bias)
