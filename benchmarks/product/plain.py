"""What a user would write with scikit-learn and NumPy in place of a command.

    python benchmarks/product/plain.py COMMAND STORE MODEL.npz [WORD ...]

These have no word prior, non-linear stage or calibration, and hold everything in memory.
"""

import json
import sys
from pathlib import Path

import numpy as np

command, store, model, *words = sys.argv[1:]
with Path(store, "items.jsonl").open() as lines:
    items = [json.loads(line) for line in lines]
features = np.load(Path(store, "features.npy")).astype(np.float32)
features /= np.linalg.norm(features, axis=1, keepdims=True)


def read_labels(vocabulary=None):
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(
        min_df=5, binary=True, stop_words="english", vocabulary=vocabulary, dtype=np.float32
    )
    labels = counter.fit_transform(" ".join(item["captions"]) for item in items)
    return labels, counter.get_feature_names_out().astype(str)


def scores_of(chosen=None):
    saved = dict(np.load(model))
    columns = np.searchsorted(saved["words"], chosen) if chosen else slice(None)
    return features @ saved["weights"][columns].T + saved["bias"][columns], saved["words"]


if command == "train":
    from sklearn.linear_model import RidgeCV

    labels, vocabulary = read_labels()
    ridge = RidgeCV([0.3, 1, 3, 10, 30]).fit(features, labels.toarray())
    np.savez(model, words=vocabulary, weights=ridge.coef_.astype(np.float32), bias=ridge.intercept_)
elif command == "concepts":
    from sklearn.svm import SVC

    for has_word in read_labels(words)[0][:10_000].toarray().T:
        SVC(class_weight="balanced").fit(features[:10_000], has_word)
elif command == "tag":
    scores, vocabulary = scores_of()
    for item, best in zip(items, np.argpartition(scores, -5)[:, -5:], strict=True):
        print(item["id"], *vocabulary[best])
elif command == "search":
    print([items[row]["id"] for row in np.argpartition(scores_of(words[:1])[0][:, 0], -10)[-10:]])
elif command == "score":
    np.savez(f"{model}.scores", ids=[item["id"] for item in items], scores=scores_of(words)[0])
elif command == "evaluate":
    from sklearn.metrics import average_precision_score

    scores, vocabulary = scores_of()
    print(average_precision_score(read_labels(vocabulary)[0].toarray(), scores))
