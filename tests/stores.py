"""Small feature stores in which each word has a known direction."""

import json

import numpy as np

WORDS = ("dog", "cat", "beach", "snow", "red", "green", "blue", "ball")
WIDTH = 32


def draw(count, seed=0):
    """Items and features. A photo has each word with chance 1/4, and shows it along one axis."""
    random = np.random.default_rng(seed)
    has = random.random((count, len(WORDS))) < 0.25
    features = 0.15 * random.standard_normal((count, WIDTH))
    features[:, : len(WORDS)] += has
    features[:, -1] += 1
    captions = [" and ".join(np.array(WORDS)[row]) for row in has]
    items = [{"id": f"{seed}-{i}", "captions": [text]} for i, text in enumerate(captions)]
    return items, features.astype(np.float32)


def draw_captioned(count, seed=0):
    """Only photos that have a word, since the others teach nothing."""
    items, features = draw(2 * count + 8, seed)
    rows = [row for row, item in enumerate(items) if item["captions"][0]][:count]
    return [items[row] | {"id": f"{seed}-{i}"} for i, row in enumerate(rows)], features[rows]


def write(folder, items, features):
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "features.npy", features)
    (folder / "items.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))
    return folder


def has(items, word):
    return np.array([word in item["captions"][0].split() for item in items])
