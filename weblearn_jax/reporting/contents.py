"""What a report says, apart from how it looks."""

from typing import NamedTuple

import numpy as np

from weblearn_jax.data.items import Item


class Hit(NamedTuple):
    photo: Item
    score: float
    confirmed: bool  # The photo's own text has the word.


class Gallery(NamedTuple):
    word: str
    seen: int  # Training photos with the word.
    average_precision: float | None
    hits: list[Hit]


class Label(NamedTuple):
    word: str
    score: float
    kind: str  # "likely", "unlikely" or "doubtful".


class Labelled(NamedTuple):
    photo: Item
    labels: list[Label]


class Accuracy(NamedTuple):
    map: float
    chance: float
    precision_at_1: float
    average_precisions: dict[str, float]


class Contents(NamedTuple):
    title: str
    photos: int
    method: str
    training_photos: int
    words: list[str]
    counts: np.ndarray
    embeddings: np.ndarray | None
    galleries: list[Gallery]
    samples: list[Labelled]
    accuracy: Accuracy | None  # None if no caption has any of the words.
    # These two are None unless the model remembers its training photos and there are captions.
    doubts: list[Labelled] | None
    trained_on: int | None  # How many of the source's photos the model has learned from.

    def shown(self) -> list[Item]:
        """Each photo on the page, once."""
        hits = [hit.photo for gallery in self.galleries for hit in gallery.hits]
        labelled = [entry.photo for entry in self.samples + (self.doubts or [])]
        return list(dict.fromkeys(hits + labelled))
