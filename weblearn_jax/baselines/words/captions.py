"""Captions as word ids in their written order, which word2vec and the captioner learn from."""

import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

# Every step costs as much as the widest row, so the few longest captions are cut into pieces.
_WHOLE_SHARE, _MOST_WORDS = 0.9, 32


class Captions(NamedTuple):
    """Photo i has the rows `ids[starts[i] : starts[i + 1]]`: at least one, which may be empty."""

    ids: Int[np.ndarray, "captions length"]  # Padded at the end with -1.
    starts: Int[np.ndarray, "n+1"]

    @classmethod
    def of(cls, photos: Iterable[Iterable[Sequence[int]]]) -> "Captions":
        """From each photo's captions, each a list of word ids."""
        words, sizes, firsts = array.array("i"), array.array("q"), array.array("q", [0])
        for captions in photos:
            for caption in [caption for caption in captions if len(caption)] or [()]:
                words.extend(caption)
                sizes.append(len(caption))
            firsts.append(len(sizes))
        lengths = np.asarray(sizes)
        usual = np.quantile(lengths[lengths > 0], _WHOLE_SHARE) if len(words) else 1
        width = min(int(np.ceil(usual)), _MOST_WORDS)

        first_rows = np.append(0, np.maximum(-(-lengths // width), 1).cumsum())
        shifts = first_rows[:-1] * width - (lengths.cumsum() - lengths)
        ids = np.full(first_rows[-1] * width, -1, np.int32)
        ids[np.arange(len(words)) + np.repeat(shifts, lengths)] = words
        return cls(ids.reshape(-1, width), first_rows[np.asarray(firsts)])

    def in_turn(self, photos: Int[np.ndarray, "n"], epoch: int) -> Int[np.ndarray, "n"]:
        """The row of one caption for each photo. Successive epochs go round a photo's captions."""
        first = self.starts[photos]
        return first + epoch % (self.starts[photos + 1] - first)
