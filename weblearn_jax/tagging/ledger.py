"""A few numbers for each photo that a model has learned: enough to know it and to take it back."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from weblearn_jax.core.ragged import Ragged
from weblearn_jax.tagging.copies import SKETCH_SIZE, Sketches

ODD = np.uint64(0x9E3779B97F4A7C15)  # Multiplying by it spreads a number over 64 bits.


class Ledger(NamedTuple):
    """It holds no ids or captions as text, and no features."""

    keys: np.ndarray  # As good as random, so the photos of the smallest are a fair sample.
    sketches: Sketches
    names: np.ndarray  # A checksum of each id, or 0 where that is not known.
    captions: np.ndarray  # The sum of `word_hashes` over all of a photo's words.
    weights: np.ndarray  # With which each is in the sums.
    words: Ragged  # Those of its words that are in the sums.

    @staticmethod
    def of(sketches: Sketches, names: np.ndarray, words: Ragged, texts: Sequence[str]) -> "Ledger":
        """For photos that are not in the sums yet. `texts` has the word of each id."""
        captions = words.totals(word_hashes(texts))
        keys, weights = Ledger.keys_for(captions, names), np.zeros(len(names), np.float32)
        return Ledger(keys, sketches, names.astype(np.uint32), captions, weights, words)

    @staticmethod
    def keys_for(captions: np.ndarray, names: np.ndarray) -> np.ndarray:
        return (captions ^ names.astype(np.uint64)) * ODD

    @staticmethod
    def empty() -> "Ledger":
        words = Ragged.of_padded(np.zeros((0, 1), np.int32))
        return Ledger.of(np.zeros((0, SKETCH_SIZE), np.float16), np.zeros(0), words, [])

    @staticmethod
    def joined(parts: Sequence["Ledger"]) -> "Ledger":
        if len(filled := [part for part in parts if part.size]) == 1:
            return filled[0]
        *columns, words = zip(*parts, strict=True)
        return Ledger._make([*map(np.concatenate, columns), Ragged.joined(words)])

    @property
    def size(self) -> int:
        return len(self.keys)

    def take(self, rows: np.ndarray) -> "Ledger":
        return Ledger._make([*(column[rows] for column in self[:-1]), self.words.take(rows)])

    def renumbered(self, new_ids: np.ndarray) -> "Ledger":
        return self._replace(words=self.words.renumbered(new_ids))


def word_hashes(words: Sequence[str]) -> np.ndarray:
    """Models hold sums of these, so they never change."""
    texts = (word.encode(errors="replace") for word in words)
    digests = b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, "<u8").astype(np.uint64)
