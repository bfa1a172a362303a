"""Times `ocl.update` and `ocl.fit` beside the algorithm as printed and scikit-learn's Ridge.

python -m benchmarks.ocl [--cases=paper,ridge]
"""

import concurrent.futures
import functools
import multiprocessing
import resource

import jax
import jax.numpy as jnp
import numpy as np
from absl import app, flags
from jax.scipy.linalg import solve

from benchmarks.measure import timed
from weblearn_jax import ocl
from weblearn_jax.core import labels
from weblearn_jax.data import synthetic

CASES = flags.DEFINE_list("cases", "paper,ridge", "What to time.")
PAPER = flags.DEFINE_list("paper", "262144,4096,30456,1000", "n, d, m and r against the paper.")
RIDGE = flags.DEFINE_list("ridge", "102400,768,10000,512", "n, d, m and r against Ridge.")
STEPS = flags.DEFINE_integer("steps", 8, "Online steps in each timing.")

BATCH = 256
ALPHA, BETA, _ = ocl.Hyper()


@functools.partial(jax.jit, donate_argnums=0)
def printed_step(state, batch):
    """Algorithm 1 with equations 14 and 15, line by line."""
    w, u, a, b_inverse, c, d_inverse = state
    x, y = batch.features, labels.dense(batch.words, len(u))

    def woodbury(inverse, rows):
        spread = rows @ inverse
        return inverse - spread.T @ solve(
            BATCH * jnp.eye(BATCH) + spread @ rows.T, spread, assume_a="pos"
        )

    with jax.default_matmul_precision("highest"):
        system = u.T @ u + (ALPHA + BETA) * jnp.eye(u.shape[1])
        v = solve(system, (ALPHA * x @ w + y @ u).T, assume_a="pos").T
        a, b_inverse = a + x.T @ v / BATCH, woodbury(b_inverse, x)
        c, d_inverse = c + y.T @ v / BATCH, woodbury(d_inverse, v)
        return b_inverse @ a, c @ d_inverse, a, b_inverse, c, d_inverse


def online_rate(step, state, batches):
    state = jax.block_until_ready(step(state, batches[0]))
    return BATCH * len(batches[1:]) / timed(functools.reduce, step, batches[1:], state).seconds


def against_the_paper(n, d, m, r):
    features, words = jax.device_put(synthetic.arrays(n, d, m))
    starts = range(0, (STEPS.value + 1) * BATCH, BATCH)
    batches = [ocl.Batch(features[i : i + BATCH], words[i : i + BATCH]) for i in starts]
    key = jax.random.key(0)
    start = functools.partial(ocl.init, key, ocl.Hyper(), num_features=d, num_words=m, rank=r)
    w, u, _ = ocl.model(start())
    printed = (w, u, w * BETA / ALPHA, jnp.eye(d) * ALPHA / BETA, u * BETA, jnp.eye(r) / BETA)

    def step(state, batch):
        return ocl.update(state, batch)[0]

    fit = functools.partial(ocl.fit, key, features, words, num_words=m, rank=r)
    rates = {
        "as printed, jitted": online_rate(printed_step, printed, batches),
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
    from sklearn.linear_model import Ridge

    features, words = synthetic.arrays(n, d, m)
    if ours:
        fit = functools.partial(ocl.fit, jax.random.key(0), features, words, num_words=m, rank=r)
    else:
        dense = np.zeros((n, m), np.float32)
        dense[(words >= 0).nonzero()[0], words[words >= 0]] = 1
        fit = functools.partial(Ridge(solver="cholesky").fit, features, dense)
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
