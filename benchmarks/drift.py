"""Mean average precision of `ocl.update` after every word changes meaning in mid-stream.

python -m benchmarks.drift [--store=DIR] [--decays=0.99,0.98,0.95] [--ridge=0]

A store's `train` split is the stream, and its `test` split judges. With no store, the photos are
made up.
"""

import jax
import numpy as np
from absl import app, flags

from weblearn_jax import metrics, ocl, open_source
from weblearn_jax.core.vectors import unit_rows
from weblearn_jax.data import synthetic
from weblearn_jax.data.words.vocabulary import read_words

STORE = flags.DEFINE_string("store", None, "A feature store with train and test splits.")
DECAYS = flags.DEFINE_list("decays", "0.99,0.98,0.95,0.9", "Compared with 1.")
RIDGE = flags.DEFINE_float("ridge", 0.0, "Hyper.ridge, for every model.")
WORDS = flags.DEFINE_integer("words", 100, "The commonest words, and the rank.")
BATCH = flags.DEFINE_integer("batch_size", 256, "Photos in a step.")


def load():
    """Features and word ids, of the stream and of the test photos."""
    if STORE.value is None:
        return [synthetic.arrays(n, 128, WORDS.value, n) for n in (204_800, 8192)]
    splits = [open_source(STORE.value, split=name) for name in ("train", "test")]
    lists = [read_words(split) for split in splits]
    common = [lists[0].words[i] for i in np.argsort(lists[0].counts)[::-1][: WORDS.value]]
    orders = [np.random.default_rng(0).permutation(len(split.features)) for split in splits]
    return [
        (np.asarray(unit_rows(split.features[order])), words.within(common).photos.padded(order))
        for split, words, order in zip(splits, lists, orders, strict=True)
    ]


def main(_):
    (features, words), (test_features, test_words) = load()
    count, size = WORDS.value, BATCH.value
    steps = len(features) // (2 * size)
    features, words = (x[: 2 * steps * size].reshape(2, steps, size, -1) for x in (features, words))
    old_meanings = np.append(np.random.default_rng(0).permutation(count), -1).astype(words.dtype)
    before, after = ocl.Batch(features[0], old_meanings[words[0]]), ocl.Batch(features[1], words[1])
    truth = (test_words[:, :, None] == np.arange(count)).any(1)
    learn = jax.jit(lambda state, batches: jax.lax.scan(ocl.update, state, batches)[0])

    def mean_precision(decay, *streams):
        hyper = ocl.Hyper(ridge=RIDGE.value, decay=decay)
        sizes = {"num_features": features.shape[-1], "num_words": count, "rank": count}
        state = ocl.init(jax.random.key(0), hyper, batch_size=size, **sizes)
        for stream in streams:
            state = learn(state, stream)
        scores = ocl.scores(ocl.model(state), test_features)
        return 100 * float(metrics.mean_average_precision(scores, truth).value)

    print(f"{steps} batches of {size} on each side of the change")
    print(f"fresh, on the second half alone: {mean_precision(1.0, after):.1f}")
    for decay in [1.0, *map(float, DECAYS.value)]:
        print(f"decay {decay:g}: {mean_precision(decay, before, after):.1f}")


if __name__ == "__main__":
    app.run(main)
