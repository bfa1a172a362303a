"""Times every command, cold and warm, and its function in a running process, beside a yardstick.

    python -m benchmarks.product [--store=STORE --words=dog,beach]

The yardstick of `train` and `concepts` is the scikit-learn script that a user would write instead.
That of the other commands is the floor: starting Python and JAX.
"""

import functools
import sys
import tempfile
import time
from pathlib import Path

from absl import app, flags

import weblearn_jax
from benchmarks.measure import run_command, run_python
from weblearn_jax.data import synthetic

STORE = flags.DEFINE_string("store", None, "A plain feature store. By default, a synthetic one.")
PHOTOS = flags.DEFINE_integer("photos", 50_000, "Of the synthetic store.")
WORDS = flags.DEFINE_list("words", "w20,w50", "Words of the store, for concepts and queries.")
ONLY = flags.DEFINE_list("commands", None, "By default, all that take a store.")

READ = """
import json, sys
import numpy as np
from sklearn import feature_extraction, linear_model, preprocessing, svm
texts = [" ".join(json.loads(line)["captions"]) for line in open(sys.argv[1] + "/items.jsonl")]
features = preprocessing.normalize(np.load(sys.argv[1] + "/features.npy").astype("f4"))
counter = feature_extraction.text.CountVectorizer(min_df=5, binary=True, stop_words="english")
labels = counter.fit_transform(texts).astype("f4")
"""
PEERS = {
    "train": READ + "linear_model.RidgeCV([0.3, 1, 3, 10, 30]).fit(features, labels.toarray())",
    "concepts": READ
    + """
for word in sys.argv[2:]:
    has = labels[:10_000, counter.vocabulary_[word]].toarray().ravel()
    svm.SVC(class_weight="balanced").fit(features[:10_000], has)
""",
}
FLOOR = "import jax; jax.numpy.zeros(1).block_until_ready()"


def calls(store, folder):
    """Each command's positional and keyword arguments."""
    model, word, words = folder / "model", WORDS.value[0], ",".join(WORDS.value)
    return {
        "inspect": ([store], {}),
        "train": ([store], {"out": model}),
        "concepts": ([store], {"words": words, "out": folder / "concepts"}),
        "tag": ([model, store], {}),
        "search": ([model, store, word], {}),
        "score": ([model, store], {"words": words, "out": folder / "scores.npz"}),
        "evaluate": ([model, store], {}),
        "repair": ([model, store], {}),
        "related": ([model, word], {}),
        "merge": ([[model]], {"out": folder / "merged"}),
        "export": ([model], {"out": folder / "slim"}),
        "report": ([model, store], {"out": folder / "report.html"}),
    }


def second_call(function):
    function()
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def main(_):
    with tempfile.TemporaryDirectory() as scratch:
        folder, cache = Path(scratch), Path(scratch) / "cache"
        store = STORE.value or synthetic.write_store(folder / "store", PHOTOS.value, 512, 3000)
        floor = run_python(["-c", FLOOR]).seconds
        print("| | cold, s | warm, s | function, s | yardstick, s |\n|-|-|-|-|-|")
        helps = [run_command(["--help"], cache).seconds for _ in range(2)]
        print(f"| `--help` | {helps[0]:.2f} | {helps[1]:.2f} | | |")
        for name, (positional, keywords) in calls(store, folder).items():
            if ONLY.value and name not in ONLY.value:
                continue
            line = [name, *(positional[0] if name == "merge" else positional)]
            line += [f"--{flag}={value}" for flag, value in keywords.items()]
            cold, warm = (run_command(line, cache, cold=cold).seconds for cold in (True, False))
            call = second_call(
                functools.partial(getattr(weblearn_jax, name), *positional, **keywords)
            )
            yardstick = f"{floor:.1f} (floor)"
            if name in PEERS:
                yardstick = f"{run_python(['-c', PEERS[name], store, *WORDS.value]).seconds:.1f}"
            print(f"| `{name}` | {cold:.1f} | {warm:.1f} | {call:.2f} | {yardstick} |")
            sys.stdout.flush()


if __name__ == "__main__":
    app.run(main)
