"""Times a sweep of 16 OCL settings beside 16 runs, and checks that they give the same scores.

    python -m benchmarks.ocl_sweep [--cases=fit,online_shared,online] [--sizes=n,d,m,r]

fit sweeps the ridge, and shares the sums. online_shared sweeps alpha and beta at one
`feature_prior`, and shares the inverse of X'X. online leaves that prior at beta / alpha, so its
settings share only the photos. The 16 runs compile once between them.
"""

import functools

import jax
import numpy as np
from absl import app, flags

from benchmarks.measure import timed
from weblearn_jax import ocl, sweep
from weblearn_jax.data import synthetic

CASES = flags.DEFINE_list("cases", "fit,online_shared,online", "What to time.")
SIZES = flags.DEFINE_list("sizes", "102400,768,2000,64", "Photos, features, words and rank.")
STEPS = flags.DEFINE_integer("steps", 40, "The most batches in an online pass.")

BATCH = 256
RIDGES = sweep.grid(ocl.Hyper(), ridge=np.geomspace(0.1, 100, 16))
WEIGHTS = sweep.grid(ocl.Hyper(), alpha=[0.1, 0.3, 1.0, 3.0], beta=[1e-4, 3e-4, 1e-3, 3e-3])


def fit(photos, hyper, *, num_words, rank):
    key = jax.random.key(0)
    return ocl.model(ocl.fit(key, *photos, num_words=num_words, rank=rank, ridge=hyper.ridge))


def online(photos, hyper, **options):
    steps = min(STEPS.value, len(photos.features) // BATCH)
    batches = jax.tree.map(lambda x: x[: steps * BATCH].reshape(steps, BATCH, -1), photos)
    state = ocl.init(jax.random.key(0), hyper, num_features=photos.features.shape[1], **options)
    return ocl.model(jax.lax.scan(ocl.update, state, batches)[0])


def cold_and_warm(function):
    jax.clear_caches()
    cold, warm = timed(function), timed(function)
    return warm.result, (cold.seconds, warm.seconds)


def compare(name, function, grid, photos):
    one = jax.jit(function)
    swept, ours = cold_and_warm(lambda: sweep.run(functools.partial(function, photos), grid))
    looped, runs = cold_and_warm(lambda: [one(photos, sweep.pick(grid, i)) for i in range(16)])
    probe = photos.features[:BATCH]
    difference = max(
        np.abs(sweep.pick(swept, i).scores(probe) - model.scores(probe)).max()
        for i, model in enumerate(looped)
    )
    for state, sweep_time, loop_time in zip(("cold", "warm"), ours, runs, strict=True):
        print(
            f"{name}, {state}: sweep {sweep_time:.2f} s, 16 runs {loop_time:.2f} s, "
            f"share {sweep_time / loop_time:.2f}"
        )
    print(f"{name}: scores differ by {difference:.1e} at most", flush=True)


def main(_):
    count, num_features, num_words, rank = map(int, SIZES.value)
    photos = jax.device_put(ocl.Batch(*synthetic.arrays(count, num_features, num_words)))
    cases = {
        "fit": (fit, RIDGES),
        "online_shared": (functools.partial(online, feature_prior=1e-4), WEIGHTS),
        "online": (online, WEIGHTS),
    }
    for name in CASES.value:
        function, grid = cases[name]
        compare(name, functools.partial(function, num_words=num_words, rank=rank), grid, photos)


if __name__ == "__main__":
    app.run(main)
