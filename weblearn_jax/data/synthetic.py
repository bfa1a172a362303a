"""Made-up photos for benchmarks, notebooks and tests: features that depend on their words."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

_WORDS_A_PHOTO = 8
_MEANING_SIZE = 64
_BLOCK_ROWS = 4096


def blocks(
    photos: int, num_features: int, num_words: int, seed: int = 0
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Non-negative unit features, as a CNN's are, and Zipf-distributed word ids padded with -1.

    Every seed draws from the same world, so one seed's model can be tested on another's photos.
    """
    world, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    meanings = world.standard_normal((num_words + 1, _MEANING_SIZE), np.float32)
    meanings[-1] = 0  # Padding means nothing.
    mixing = world.standard_normal((_MEANING_SIZE, num_features), np.float32)
    mixing /= np.sqrt(np.arange(1, _MEANING_SIZE + 1, dtype=np.float32))[:, None]
    for start in range(0, photos, _BLOCK_ROWS):
        rows = min(_BLOCK_ROWS, photos - start)
        ranks = 10 * (1 + num_words / 10) ** random.random((rows, _WORDS_A_PHOTO)) - 10
        words = np.sort(np.minimum(ranks.astype(np.int32), num_words - 1))
        words[:, 1:][words[:, 1:] == words[:, :-1]] = -1
        noise = 10 * random.random((rows, num_features), np.float32) - 5
        features = np.maximum(meanings[words].sum(1) @ mixing + noise, 1e-3)
        yield features / np.linalg.norm(features, axis=1, keepdims=True), words


def arrays(
    photos: int, num_features: int, num_words: int, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """All the blocks as two arrays, ready for `ocl.fit`."""
    features = np.empty((photos, num_features), np.float32)
    words = np.empty((photos, _WORDS_A_PHOTO), np.int32)
    for index, block in enumerate(blocks(photos, num_features, num_words, seed)):
        rows = slice(index * _BLOCK_ROWS, (index + 1) * _BLOCK_ROWS)
        features[rows], words[rows] = block
    return features, words


def write_store(
    folder: Path, photos: int, num_features: int, num_words: int, seed: int = 0
) -> Path:
    """A plain float16 feature store in a new folder. Its captions read "w3 w17 w240"."""
    folder.mkdir(parents=True)
    header = {"descr": "<f2", "fortran_order": False, "shape": (photos, num_features)}
    with (folder / "features.npy").open("wb") as table, (folder / "items.jsonl").open("w") as items:
        np.lib.format.write_array_header_1_0(table, header)
        for index, (features, words) in enumerate(blocks(photos, num_features, num_words, seed)):
            table.write(features.astype("<f2").tobytes())
            for row, ids in enumerate(words.tolist(), index * _BLOCK_ROWS):
                caption = " ".join(f"w{word}" for word in ids if word >= 0)
                print(json.dumps({"id": f"{seed}-{row}", "captions": [caption]}), file=items)
    return folder
