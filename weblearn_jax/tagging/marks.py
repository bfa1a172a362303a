"""The photos that someone has marked yes or no for a word, as a model keeps them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from weblearn_jax.tagging import copies

_BLOCK_ROWS = 64  # One shape, so that a new mark never waits for the compiler.


class Marks(NamedTuple):
    """One row a mark. A photo is known by its features, so no id is kept."""

    words: list[str]
    features: Float[np.ndarray, "k d"]  # At unit length.
    answers: Bool[np.ndarray, "k"]

    @staticmethod
    def none(width: int) -> "Marks":
        return Marks([], np.zeros((0, width), np.float32), np.zeros(0, bool))

    def where(self, kept: Bool[np.ndarray, "k"]) -> "Marks":
        words = [word for word, keep in zip(self.words, kept, strict=True) if keep]
        return Marks(words, self.features[kept], self.answers[kept])

    def are_for(self, words: Collection[str]) -> Bool[np.ndarray, "k"]:
        return np.array([word in words for word in self.words], bool)

    def of(self, word: str) -> "Marks":
        return self.where(self.are_for({word}))

    def includes(self, other: "Marks") -> bool:
        """Whether it has an answer for each of the other's words and photos."""
        ours, theirs = (
            set(zip(m.words, map(bytes, m.features), strict=True)) for m in (self, other)
        )
        return ours >= theirs

    def plus(self, other: "Marks") -> "Marks":
        features = np.vstack([self.features, other.features])
        return Marks(self.words + other.words, features, np.append(self.answers, other.answers))


def sketches(features: Float[np.ndarray, "n d"]) -> copies.Sketches:
    padded = np.pad(features, ((0, _BLOCK_ROWS - len(features) % _BLOCK_ROWS), (0, 0)))
    blocks = padded.reshape(-1, _BLOCK_ROWS, features.shape[1])
    return np.concatenate([np.asarray(copies.sketch(block)) for block in blocks])[: len(features)]


def find(known: copies.Sketches, others: copies.Sketches, mean: np.ndarray) -> np.ndarray:
    """For each of the others, the first known row that is the same picture, or -1.

    `copies.find` judges by how far apart unrelated photos lie, which two or three marks cannot
    tell it. So it also gets points that are spread as the training photos with this mean are.
    """
    if not len(known) or not len(others):
        return np.full(len(others), -1)
    steps = max(1 - float(mean @ mean), 0) ** 0.5 * np.eye(copies.SKETCH_SIZE)
    unrelated = sketches(mean[None]) * np.linalg.norm(mean) + np.vstack([steps, -steps])
    everything = np.concatenate([others, unrelated.astype(others.dtype)])
    return copies.find(known, everything)[: len(others)]
