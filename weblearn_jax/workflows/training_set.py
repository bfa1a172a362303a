"""A source's photos as batches to learn from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from weblearn_jax.core.errors import InputError
from weblearn_jax.core.types import Batch
from weblearn_jax.data.source import Source
from weblearn_jax.data.words.vocabulary import WordLists
from weblearn_jax.workflows.inputs import Block, read_blocks, require_finite
from weblearn_jax.workflows.keys import Keys, photo_keys
from weblearn_jax.workflows.settings import Settings


class TrainingSet(NamedTuple):
    source: Source
    lists: WordLists

    def batches(
        self, most_rows: int, order: np.ndarray | None = None
    ) -> Iterator[tuple[Batch, Keys]]:
        """Padded batches of raw features, each with the keys of its real rows."""
        width = self.lists.usual_width

        def prepare(block: Block) -> tuple[Batch, Keys]:
            require_finite(self.source, *block)
            words = self.lists.padded(block.rows, width)
            padding = (0, len(block.features) - len(words)), (0, 0)
            words = np.pad(words, padding, constant_values=-1)
            return Batch(block.features, words), photo_keys(self.lists, block)  # type: ignore[arg-type]

        return read_blocks(self.source, most_rows, "Learning", prepare, order)


def photos_needed(
    name: object, words: Sequence[str], counts: np.ndarray, min_count: int, has_tower: bool = False
) -> float:
    """The count at which a word enters the vocabulary. Refuses text in which none would."""
    if not len(words):
        raise InputError(
            f"{name} has no usable captions or tags: they are missing, empty or only stop words. "
            "`weblearn inspect` shows what was read, and `--method zero_shot` needs none."
        )
    if counts.max() >= min_count:
        return min_count
    if has_tower and min_count == Settings().min_count:  # A word is of use from its first photo.
        return counts[counts > 0].min()
    raise InputError(
        f"{name}: no word is in {min_count} or more photos; the commonest, "
        f"{words[int(counts.argmax())]!r}, is in {counts.max():.0f}. Lower --min_count."
    )
