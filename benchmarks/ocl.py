"""Times `ocl.update` and `ocl.fit` beside the algorithm as printed and scikit-learn's Ridge.

python -m benchmarks.ocl [--cases=paper,ridge]
"""

import concurrent.futures
import functools
import multiprocessing
import resource

import jax
import numpy as np
from absl import app, flags

from benchmarks.measure import timed
from benchmarks.word_peers import BATCH, printed_start, printed_step, ridge_fit
from weblearn_jax import ocl
from weblearn_jax.data import synthetic

CASES = flags.DEFINE_list("cases", "paper,ridge", "What to time.")
PAPER = flags.DEFINE_list("paper", "262144,4096,30456,1000", "n, d, m and r against the paper.")
RIDGE = flags.DEFINE_list("ridge", "102400,768,10000,512", "n, d, m and r against Ridge.")
STEPS = flags.DEFINE_integer("steps", 8, "Online steps in each timing.")


def online_rate(step, state, batches):
    state = jax.block_until_ready(step(state, batches[0]))
    return BATCH * len(batches[1:]) / timed(functools.reduce, step, batches[1:], state).seconds


def against_the_paper(n, d, m, r):
    features, words = jax.device_put(synthetic.arrays(n, d, m))
    starts = range(0, (STEPS.value + 1) * BATCH, BATCH)
    batches = [ocl.Batch(features[i : i + BATCH], words[i : i + BATCH]) for i in starts]
    key = jax.random.key(0)
    start = functools.partial(ocl.init, key, ocl.Hyper(), num_features=d, num_words=m, rank=r)

    def step(state, batch):
        return ocl.update(state, batch)[0]

    fit = functools.partial(ocl.fit, key, features, words, num_words=m, rank=r)
    rates = {
        "as printed, jitted": online_rate(printed_step, printed_start(start()), batches),
        "ocl.update": online_rate(step, start(), batches),
        "ocl.update, state donated": online_rate(jax.jit(step, donate_argnums=0), start(), batches),
        "ocl.fit, first call": n / timed(fit).seconds,
        "ocl.fit": n / timed(fit).seconds,
    }
    print(f"\nn = {n:,}, d = {d:,}, m = {m:,}, r = {r:,}\n| | photos/s | ratio |\n|-|-|-|")
    for name, rate in rates.items():
        print(f"| {name} | {rate:,.0f} | {rate / rates['as printed, jitted']:.1f} |")


def fit_twice(ours, n, d, m, r):
    """The seconds of a first and a second call, and the peak gigabytes of the process."""
    features, words = synthetic.arrays(n, d, m)
    if ours:
        fit = functools.partial(ocl.fit, jax.random.key(0), features, words, num_words=m, rank=r)
    else:
        fit = ridge_fit(features, words, m)
    return (
        timed(fit).seconds,
        timed(fit).seconds,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
    )


def against_ridge(n, d, m, r):
    spawn = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as processes:
        theirs, ours = processes.map(
            functools.partial(fit_twice, n=n, d=d, m=m, r=r), [False, True]
        )
    print(f"\nn = {n:,}, d = {d:,}, m = {m:,}, r = {r:,}")
    print("| | first call, s | second call, s | peak GB |\n|-|-|-|-|")
    for name, row in {"Ridge": theirs, "ocl.fit": ours, "ratio": np.divide(theirs, ours)}.items():
        print(f"| {name} |", *(f"{value:.2f} |" for value in row))


def main(_):
    # Ridge first: a child process inherits its parent's peak memory.
    if "ridge" in CASES.value:
        against_ridge(*map(int, RIDGE.value))
    if "paper" in CASES.value:
        against_the_paper(*map(int, PAPER.value))


if __name__ == "__main__":
    app.run(main)
