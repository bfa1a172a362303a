"""The model that `weblearn train` makes by default: a probability for every word."""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from weblearn_jax.core.precision import matmul
from weblearn_jax.core.types import LinearModel
from weblearn_jax.tagging import calibration, neighbours


class Classifier(NamedTuple):
    """A linear model, an optional non-linear stage, and a calibration curve for each word."""

    projection: Float[Array, "d r"]
    embeddings: Float[Array, "m r"]
    mean_code: Float[Array, "r"]
    slopes: Float[Array, "m"]
    intercepts: Float[Array, "m"]
    # The non-linear stage. With `emphasis`, a photo that excites many words has each one damped.
    emphasis: Float[Array, "r"] | None = None
    correction: Float[Array, ""] | None = None  # The weight of the neighbours' residuals.
    sample_features: Float[Array, "s d"] | None = None
    sample_words: Int[Array, "s k"] | None = None

    def scores(self, features: Float[Array, "n d"]) -> Float[Array, "n m"]:
        """The probability that a photo's caption has the word, from unit-length features."""
        if self.emphasis is None:
            linear = LinearModel(self.projection, self.embeddings)
            return self.from_products(linear.scores(features))
        evidence = self._non_linear_evidence(features)
        return self.probabilities(standardised(evidence, self.embeddings))

    def from_products(self, products: Float[Array, "n m"]) -> Float[Array, "n m"]:
        """The scores of a model with no non-linear stage, given X W U'."""
        evidence = products - matmul(self.embeddings, self.mean_code)
        return self.probabilities(standardised(evidence, self.embeddings))

    def probabilities(self, evidence: Float[Array, "n m"]) -> Float[Array, "n m"]:
        return jax.nn.sigmoid(self.slopes * calibration.link(evidence) + self.intercepts)

    def select(self, words: Int[ArrayLike, "chosen"]) -> "Classifier":
        """The same model for some distinct words, in that order."""
        words, sample_words = np.asarray(words), self.sample_words
        if sample_words is not None:
            renumbered = np.full(len(self.embeddings) + 1, -1, np.int32)  # The last is padding's.
            renumbered[words] = np.arange(len(words))
            sample_words = renumbered[sample_words]  # type: ignore[assignment]
        return self._replace(
            embeddings=self.embeddings[words],
            slopes=self.slopes[words],
            intercepts=self.intercepts[words],
            sample_words=sample_words,
        )

    def _non_linear_evidence(self, features: Float[Array, "n d"]) -> Float[Array, "n m"]:
        assert self.emphasis is not None
        codes = matmul(features, self.projection) - self.mean_code
        damping = damping_for(codes * self.emphasis)
        if self.sample_features is None or self.sample_words is None or self.correction is None:
            return damping * matmul(codes, self.embeddings.T)
        near_features, near_words = neighbours.averages(
            features, self.sample_features, self.sample_words, len(self.embeddings)
        )
        codes -= self.correction * matmul(near_features, self.projection)
        return damping * (matmul(codes, self.embeddings.T) + self.correction * near_words)


def standardised(evidence: Float[Array, "n m"], embeddings: Float[Array, "m r"]) -> Array:
    """In standard deviations over the training photos, whose codes have about unit variance."""
    return evidence * jax.lax.rsqrt((embeddings**2).sum(1) + 1e-30)


def damping_for(excitement: Float[Array, "n k"]) -> Float[Array, "n 1"]:
    """The inverse root of each row's length. A typical length is near 1."""
    return ((excitement**2).sum(1, keepdims=True) + 0.01) ** -0.25
