"""Lists of ids of different lengths, held in two flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int


class Ragged(NamedTuple):
    """Row i is `ids[starts[i] : starts[i + 1]]`."""

    starts: np.ndarray
    ids: np.ndarray

    @staticmethod
    def of_padded(block: Int[np.ndarray, "n k"]) -> "Ragged":
        return Ragged(_starts((block >= 0).sum(1)), block[block >= 0].astype(np.int32))

    @staticmethod
    def joined(parts: Sequence["Ragged"]) -> "Ragged":
        lengths = np.concatenate([part.lengths for part in parts])
        return Ragged(_starts(lengths), np.concatenate([part.ids for part in parts]))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def take(self, rows: np.ndarray) -> "Ragged":
        lengths = self.starts[rows + 1] - self.starts[rows]
        starts = _starts(lengths)
        spots = np.repeat(self.starts[rows] - starts[:-1], lengths)
        spots += np.arange(len(spots))
        return Ragged(starts, self.ids[spots])

    def renumbered(self, new_ids: np.ndarray) -> "Ragged":
        """With `new_ids[id]` for each id, and without those for which that is -1."""
        ids = new_ids.astype(np.int32)[self.ids]
        starts = self.starts - np.searchsorted(np.flatnonzero(ids < 0), self.starts)
        return Ragged(starts, ids[ids >= 0])

    def totals(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum of its ids' values. Unsigned ones wrap around."""
        running = np.zeros(len(self.ids) + 1, values.dtype)
        np.cumsum(values[self.ids], out=running[1:])
        return np.diff(running[self.starts])

    def counts(self, size: int, weights: np.ndarray | None = None) -> np.ndarray:
        """For each id, the number or the weight of the rows that have it."""
        each = None if weights is None else np.repeat(weights, self.lengths)
        return np.bincount(self.ids, each, size)

    def padded(self, rows: np.ndarray, width: int = 1) -> Int[np.ndarray, "rows k"]:
        """These rows padded with -1, to `width` or to a power of two that holds them."""
        chosen = self.take(rows)
        longest = int(chosen.lengths.max(initial=0))
        columns = np.arange(width if longest <= width else 1 << (longest - 1).bit_length())
        block = np.full((len(rows), len(columns)), -1, np.int32)
        block[columns < chosen.lengths[:, None]] = chosen.ids
        return block

    @property
    def usual_width(self) -> int:
        """A width for `padded` that spares most blocks a shape of their own."""
        longest = int(self.lengths.max(initial=1))
        return min(1 << (max(longest, 1) - 1).bit_length(), 128)


def places(words: Sequence[str], among: Sequence[str]) -> np.ndarray:
    """Each word's position among others, or -1: new ids for `Ragged.renumbered`."""
    position = {word: index for index, word in enumerate(among)}
    return np.array([position.get(word, -1) for word in words], np.int64)


def _starts(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
