"""The sums, keys and sample from which a model is solved, and joining those of separate runs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from weblearn_jax import ocl
from weblearn_jax.core.types import Batch

SAMPLE_PHOTOS = 8192
SAMPLE_WORDS = 128  # Of each photo in the sample, the commonest.
WAITING_BYTES = 2**28  # Of sums for words below the minimum count.
WAITING_WORDS = 2**16


class Memory(NamedTuple):
    """What it takes to go on learning without the old photos."""

    words: list[str]  # The rows of the sums: the vocabulary, then words that may yet enter it.
    sums: ocl.Sums
    keys: np.ndarray  # Sorted, 64 bits for each photo learned, by which a repeat is noticed.
    sample: Batch  # The photos of the smallest keys, in that order: a fair draw that merges.
    aliases: np.ndarray = np.empty(0, np.uint64)  # Sorted; they outlast a move or a new caption.


def by_frequency(words: Sequence[str], counts: np.ndarray) -> np.ndarray:
    """The positions of the words that occur, the commonest first and ties in alphabetical order."""
    alphabetical = np.array(sorted(range(len(words)), key=words.__getitem__), np.int64)
    return alphabetical[np.argsort(-counts[alphabetical], kind="stable")][
        : np.count_nonzero(counts)
    ]


def worth_tracking(
    words: Sequence[str], counts: np.ndarray, min_count: int, num_features: int
) -> np.ndarray:
    """The positions of the vocabulary, then of as many rarer words as the bound allows."""
    waiting = min(WAITING_WORDS, WAITING_BYTES // (4 * num_features))
    return by_frequency(words, counts)[: np.count_nonzero(counts >= min_count) + waiting]


def join(memories: Sequence[Memory], min_count: int) -> Memory:
    """The memory of all their photos, with its words in order of frequency."""
    numbers: dict[str, int] = {}
    places = [
        np.array([numbers.setdefault(word, len(numbers)) for word in memory.words], np.int64)
        for memory in memories
    ]
    counts = np.zeros(len(numbers), np.int32)
    for memory, place in zip(memories, places, strict=True):
        counts[place] += np.asarray(memory.sums.word_counts, np.int32)
    words, num_features = list(numbers), len(memories[0].sums.gram)
    kept = worth_tracking(words, counts, min_count, num_features)
    rows = np.full(len(words), -1, np.int32)
    rows[kept] = np.arange(len(kept))

    word_features = np.zeros((len(kept), num_features), np.float32)
    for memory, place in zip(memories, places, strict=True):
        for row, own in zip(rows[place], memory.sums.word_features, strict=True):
            if row >= 0:
                word_features[row] += own
    totals = {
        name: np.sum([getattr(memory.sums, name) for memory in memories], 0, dtype)
        for name, dtype in (("gram", np.float32), ("features", np.float32), ("photos", np.int32))
    }
    return Memory(
        words=[words[index] for index in kept],
        sums=ocl.Sums(word_features=word_features, word_counts=counts[kept], **totals),  # type: ignore[arg-type]
        keys=np.sort(np.concatenate([memory.keys for memory in memories])),
        sample=_joined_sample(memories, [rows[place] for place in places]),
        aliases=np.sort(np.concatenate([memory.aliases for memory in memories])),
    )


def _joined_sample(memories: Sequence[Memory], new_ids: Sequence[np.ndarray]) -> Batch:
    width = max(memory.sample.words.shape[1] for memory in memories)
    words = []
    for memory, ids in zip(memories, new_ids, strict=True):
        renumbered = np.append(ids, np.int32(-1))[memory.sample.words]
        padding = (0, 0), (0, width - renumbered.shape[1])
        words.append(np.pad(renumbered, padding, constant_values=-1))
    keys = np.concatenate([memory.keys[: len(memory.sample.words)] for memory in memories])
    drawn = np.argsort(keys, kind="stable")[:SAMPLE_PHOTOS]
    # Read as unsigned, -1 sorts last, so the commonest words come first.
    ordered = np.sort(np.concatenate(words)[drawn].view(np.uint32), axis=1).view(np.int32)
    longest = np.clip((ordered >= 0).sum(1).max(initial=0), 1, SAMPLE_WORDS)
    features = np.concatenate([memory.sample.features for memory in memories])
    return Batch(features[drawn], np.ascontiguousarray(ordered[:, :longest]))  # type: ignore[arg-type]
