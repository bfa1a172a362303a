"""How a model knows the photos that it has learned, without holding their ids or their text."""

import zlib

import numpy as np
from jaxtyping import Bool, UInt64

from weblearn_jax.data.words.vocabulary import WordLists
from weblearn_jax.tagging.memory import Memory
from weblearn_jax.workflows.inputs import Block

# A photo's keys all cover its features. The first covers its id and its words too. The other two
# are its aliases: one covers only the id besides, and one only the words.
EXACT, BY_ID, BY_WORDS = range(3)
Keys = UInt64[np.ndarray, "n 3"]

_ODD = np.uint64(0x9E3779B97F4A7C15)  # Spreads a 32-bit checksum over 64 bits.
_HEAD = 16


def photo_keys(lists: WordLists, block: Block) -> Keys:
    """Models hold these, so they never change."""
    rows = np.ascontiguousarray(block.features[: len(block.rows)])
    checksums = np.fromiter(map(zlib.crc32, rows), np.uint64, len(rows)) * _ODD
    # Millions of photos may share their words, so an alias needs more than a 32-bit checksum.
    head = rows.view(np.uint16)[:, :_HEAD].astype(np.uint64)
    pictures = checksums + head @ _ODD ** np.arange(2, 2 + head.shape[1], dtype=np.uint64)
    digests = lists.digests[block.rows]
    return np.column_stack([digests[:, EXACT] ^ checksums, digests[:, BY_ID:] ^ pictures[:, None]])


def matches(memory: Memory | None, keys: Keys) -> Bool[np.ndarray, "n 3"]:
    """Which keys the memory holds. A photo with any of its three has been learned."""
    if memory is None:
        return np.zeros(keys.shape, bool)
    places = [find(memory.keys, keys[:, EXACT]), find(memory.aliases, keys[:, BY_ID:])]
    return np.column_stack(places) >= 0


def find(sorted_keys: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each key's position, or -1."""
    if not len(sorted_keys):
        return np.full(keys.shape, -1)
    positions = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return np.where(sorted_keys[positions] == keys, positions, -1)
