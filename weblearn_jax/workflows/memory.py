"""Joining memories: the sums, keys and sample from which a model is solved."""

from collections.abc import Sequence

import numpy as np

from weblearn_jax import ocl
from weblearn_jax.core.types import Batch
from weblearn_jax.storage.tagger import Memory
from weblearn_jax.workflows.training_set import by_frequency

SAMPLE_PHOTOS = 8192
SAMPLE_WORDS = 128  # Of each photo in the sample, the commonest.
WAITING_BYTES = 2**28  # Of sums for words below the minimum count.
WAITING_WORDS = 2**16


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
        counts[place] += memory.sums.word_counts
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
    longest = np.clip((ordered >= 0).sum(1).max(), 1, SAMPLE_WORDS)
    features = np.concatenate([memory.sample.features for memory in memories])
    return Batch(features[drawn], np.ascontiguousarray(ordered[:, :longest]))  # type: ignore[arg-type]
