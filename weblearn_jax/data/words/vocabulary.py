"""Every photo's words as integer ids, from one pass over a source's text."""

import array
import collections
import hashlib
import itertools
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from weblearn_jax.data.ahead import usable_cores
from weblearn_jax.data.items import Item
from weblearn_jax.data.progress import progress_bar
from weblearn_jax.data.source import Source
from weblearn_jax.data.store.reading import FeatureStore
from weblearn_jax.data.words.text import item_words

_PART_PHOTOS = 4096
_SHARED_PHOTOS = 2**17  # Fewer are read sooner than processes start.
_MOST_WORKERS = 16
_DIGESTS = struct.Struct("<8sQQ")


class WordLists(NamedTuple):
    """Photo i has the distinct words `ids[starts[i] : starts[i + 1]]`."""

    words: list[str]
    starts: np.ndarray
    ids: np.ndarray
    digests: np.ndarray  # (n, 3): of each photo's id and words, of its id, and of its words.

    @property
    def counts(self) -> np.ndarray:
        """The number of photos that have each word."""
        return np.bincount(self.ids, minlength=len(self.words))

    def within(self, words: Sequence[str]) -> "WordLists":
        """The same photos, with ids into another vocabulary and without the words outside it."""
        position = {word: index for index, word in enumerate(words)}
        ids = np.array([position.get(word, -1) for word in self.words], np.int32)[self.ids]
        dropped = np.flatnonzero(ids < 0)
        starts = self.starts - np.searchsorted(dropped, self.starts)
        return WordLists(list(words), starts, ids[ids >= 0], self.digests)

    def padded(self, rows: np.ndarray, width: int = 1) -> np.ndarray:
        """These photos' ids padded with -1, to `width` or to a power of two that holds them."""
        lengths = self.starts[rows + 1] - self.starts[rows]
        longest = int(lengths.max(initial=0))
        columns = np.arange(width if longest <= width else 1 << (longest - 1).bit_length())
        block = np.full((len(rows), len(columns)), -1, np.int32)
        filled = columns < lengths[:, None]
        block[filled] = self.ids[(self.starts[rows, None] + columns)[filled]]
        return block

    @property
    def usual_width(self) -> int:
        """A width for `padded` that spares most blocks a shape of their own."""
        longest = int(np.diff(self.starts).max(initial=1))
        return min(1 << (max(longest, 1) - 1).bit_length(), 128)


def read_words(source: Source) -> WordLists:
    """Words are numbered in order of first appearance."""
    total = None if source.features is None else len(source.features)
    with progress_bar("Reading words", total) as bar:
        numbers = _numbering()
        ids, lengths, digests = array.array("i"), array.array("q", [0]), bytearray()
        for part in _parts(source):
            renumbered = np.fromiter(map(numbers.__getitem__, part.words), np.int32)
            ids.frombytes(renumbered[part.ids].tobytes())
            lengths.frombytes(np.diff(part.starts).tobytes())
            digests += part.digests.tobytes()
            bar.update(len(part.digests))
    starts = np.cumsum(lengths)
    return WordLists(list(numbers), starts, np.asarray(ids), _in_threes(digests))


def _parts(source: Source) -> Iterator[WordLists]:
    """Splitting text holds the interpreter's lock, so a large store is shared among processes."""
    if isinstance(source, FeatureStore) and len(source.features) >= _SHARED_PHOTOS:
        import joblib  # Unlike `multiprocessing`, it does not run the caller's script again.

        workers = min(usable_cores(), _MOST_WORKERS)
        share = joblib.Parallel(
            workers, return_as="generator", batch_size=1, max_nbytes=None, idle_worker_timeout=2
        )
        return share(map(joblib.delayed(_word_lists), source.excerpts()))
    items = source.items()
    return map(_word_lists, iter(lambda: list(itertools.islice(items, _PART_PHOTOS)), []))


def _word_lists(items: Iterable[Item]) -> WordLists:
    numbers = _numbering()
    ids, starts, digests = array.array("i"), array.array("q", [0]), bytearray()
    for item in items:
        words = sorted(set(item_words(item)))
        ids.extend(map(numbers.__getitem__, words))
        starts.append(len(ids))
        text = "\n".join([item.id, *words]).encode(errors="replace")
        name = item.id.encode(errors="replace")
        both = hashlib.blake2b(text, digest_size=8).digest()
        digests += _DIGESTS.pack(both, zlib.crc32(name), zlib.crc32(text[len(name) :]) << 32)
    return WordLists(list(numbers), np.asarray(starts), np.asarray(ids), _in_threes(digests))


def _in_threes(digests: bytearray) -> np.ndarray:
    return np.frombuffer(digests, "<u8").reshape(-1, 3)


def _numbering() -> dict[str, int]:
    """Gives each new key the next number."""
    return collections.defaultdict(itertools.count().__next__)
