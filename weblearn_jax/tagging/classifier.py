"""The model that `weblearn train` makes by default: a probability for every word."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from weblearn_jax.core.precision import matmul
from weblearn_jax.core.types import LinearModel, ScoreKind
from weblearn_jax.core.vectors import unit_rows
from weblearn_jax.tagging import calibration, neighbours

_OF_MARKS = ("mark_directions", "mark_biases", "mark_gains")


class Classifier(NamedTuple):
    """A linear model with optional stages, and a calibration curve for each word."""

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
    # The start from a text tower. `zero_shot` has the formula.
    text_directions: Float[Array, "m d"] | None = None
    learned_shares: Float[Array, "m"] | None = None
    # What marks make of some words' log odds. `corrections` has the formula.
    marked_words: Int[Array, "c"] | None = None
    mark_directions: Float[Array, "c d"] | None = None
    mark_biases: Float[Array, "c"] | None = None
    mark_gains: Float[Array, "c"] | None = None

    @property
    def score_kind(self) -> ScoreKind:
        return "probability"

    @property
    def is_linear(self) -> bool:
        return self.emphasis is None

    @property
    def word_embeddings(self) -> Float[Array, "m e"]:
        if self.text_directions is None or self.learned_shares is None:
            return self.embeddings
        text_shares = jnp.sqrt(1 - self.learned_shares**2)
        learned = unit_rows(self.embeddings) * self.learned_shares[:, None]
        return jnp.hstack([learned, unit_rows(self.text_directions) * text_shares[:, None]])

    def scores(self, features: Float[Array, "n d"]) -> Float[Array, "n m"]:
        """The probability that a photo's caption has the word, from unit-length features."""
        if self.is_linear:
            bias = -matmul(self.embeddings, self.mean_code)
            learned = LinearModel(self.projection, self.embeddings, bias).scores(features)
        else:
            learned = self._non_linear_evidence(features)
        evidence = learned * self._gains()
        if self.text_directions is not None:
            evidence += text_evidence(features, self.text_directions)
        return self.probabilities(evidence, self.mark_products(features))

    def directions(self) -> Float[Array, "m+c d"]:
        learned = matmul(self.embeddings, self.projection.T) * self._gains()[:, None]
        own = learned if self.text_directions is None else learned + self.text_directions
        return own if self.mark_directions is None else jnp.vstack([own, self.mark_directions])

    def from_products(self, products: Float[Array, "n m+c"]) -> Float[Array, "n m"]:
        at_the_mean = matmul(self.embeddings, self.mean_code) * self._gains()
        own, of_marks = jnp.split(products, [len(self.embeddings)], axis=1)
        return self.probabilities(own - at_the_mean, of_marks)

    def mark_products(self, features: Float[Array, "n d"]) -> Float[Array, "n c"] | None:
        return None if self.mark_directions is None else matmul(features, self.mark_directions.T)

    def probabilities(
        self, evidence: Float[Array, "n m"], mark_products: Float[Array, "n c"] | None = None
    ) -> Float[Array, "n m"]:
        log_odds = self.slopes * calibration.link(evidence) + self.intercepts
        if self.marked_words is not None and mark_products is not None:
            own = log_odds[:, self.marked_words] * self.mark_gains + self.mark_biases  # type: ignore[operator]
            log_odds = log_odds.at[:, self.marked_words].set(own + mark_products)
        return jax.nn.sigmoid(log_odds)

    def select(self, words: Int[ArrayLike, "chosen"]) -> "Classifier":
        """The same model for some distinct words, in that order."""
        words, sample_words = np.asarray(words), self.sample_words
        if sample_words is not None:
            renumbered = np.full(len(self.embeddings) + 1, -1, np.int32)  # The last is padding's.
            renumbered[words] = np.arange(len(words))
            sample_words = renumbered[sample_words]  # type: ignore[assignment]
        parts = {name: part[words] for name, part in self.by_word().items()}
        had = self.corrections()
        kept = {new: had[old] for new, old in enumerate(words.tolist()) if old in had}
        return self._replace(**parts, sample_words=sample_words).with_corrections(kept)

    def by_word(self) -> dict[str, Array]:
        """The fields that have a row for each word."""
        names = ("embeddings", "slopes", "intercepts", "text_directions", "learned_shares")
        return {name: part for name in names if (part := getattr(self, name)) is not None}

    def corrections(self) -> dict[int, tuple]:
        """Each marked word's direction, bias and gain."""
        if self.marked_words is None:
            return {}
        parts = (np.asarray(getattr(self, name)) for name in _OF_MARKS)
        return dict(zip(self.marked_words.tolist(), zip(*parts, strict=True), strict=True))

    def with_corrections(self, corrections: dict[int, tuple]) -> "Classifier":
        words = sorted(corrections)
        parts: dict[str, Any] = {"marked_words": np.array(words, np.int32)}
        for index, name in enumerate(_OF_MARKS):
            parts[name] = np.array([corrections[word][index] for word in words], np.float32)
        return self._replace(**(parts if words else dict.fromkeys(parts)))

    def _gains(self) -> Float[Array, "m"]:
        return gains(self.embeddings, self.learned_shares)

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


def gains(embeddings: Float[Array, "m r"], shares: Float[Array, "m"] | None) -> Float[Array, "m"]:
    """From learned scores to evidence: in standard deviations, times each word's share.

    The training photos' codes have about unit variance, so an embedding's length is its deviation.
    """
    return (1 if shares is None else shares) * jax.lax.rsqrt((embeddings**2).sum(1) + 1e-30)


def text_evidence(features: Float[Array, "n d"], directions: Float[Array, "m d"]) -> Array:
    return matmul(features, jnp.asarray(directions, jnp.float32).T)


def damping_for(excitement: Float[Array, "n k"]) -> Float[Array, "n 1"]:
    """The inverse root of each row's length. A typical length is near 1."""
    return ((excitement**2).sum(1, keepdims=True) + 0.01) ** -0.25
