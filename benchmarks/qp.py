"""Times sMIL-PI and sMIL-PI-DA beside PIQP and warm-started DAQP, on kernels already computed.

python -m benchmarks.qp [--cases=single,sweep,concepts,large,wide]
"""

import functools
import resource

import numpy as np
from absl import app, flags

from benchmarks.measure import timed
from benchmarks.qp_peers import dense_dual, solve_daqp, solve_piqp
from benchmarks.qp_problems import PRICES, WIDE, synthetic_problem
from weblearn_jax import mil, sweep

CASES = flags.DEFINE_list("cases", "single,sweep,concepts,large", "What to time.")
SIZES = flags.DEFINE_list("sizes", "400,2000", "Rows of the single problems; sweeps use the first.")
CONCEPTS = flags.DEFINE_integer("concepts", 81, "Concepts in the batch.")
RIVAL_CONCEPTS = flags.DEFINE_integer("rival_concepts", 2, "Those that rivals solve; scaled up.")
LARGE = flags.DEFINE_integer("large", 20_000, "Rows of the low-rank problem.")
REPEATS = flags.DEFINE_integer("repeats", 5, "Our timings are the best of this many.")

METHODS = {
    "sMIL-PI": (
        mil.smil_pi,
        mil.Hyper(),
        sweep.grid(mil.Hyper(), c1=PRICES, c2=PRICES, gamma=PRICES),
    ),
    "sMIL-PI-DA": (
        mil.smil_pi_da,
        mil.DAHyper(),
        sweep.grid(mil.DAHyper(), c1=PRICES, gamma=[1, 100], c3=[1, 10], lam=[1e2, 1e3, 1e4, 1e5]),
    ),
}


def time_rival(solve, problem, grid, models, repeats):
    """Seconds for the grid, less forming its matrices, and the largest difference in f - b."""
    live = problem.labels != 0
    total, error, start = 0.0, 0.0, None
    for index, coefficients in enumerate(models.coefficients):
        dual = dense_dual(problem, sweep.pick(grid, index))
        seconds, (x, start) = timed(solve, dual, start, repeats=repeats)
        ours = np.bincount(problem.readout.rows, coefficients)[: live.sum()]
        difference = problem.gram[:, live] @ (problem.labels[live] * x[: live.sum()] - ours)
        total, error = total + seconds, max(error, np.abs(difference).max())
    return total, error


def compare(label, seconds, solved, grid, scale=1.0, repeats=1):
    """Prints our time beside the rivals' on the same (problem, models) pairs."""
    line, fastest = f"{label:44} ours {seconds:8.4f} s", np.inf
    for name, solve in {"PIQP": solve_piqp, "DAQP": solve_daqp}.items():
        runs = [time_rival(solve, problem, grid, models, repeats) for problem, models in solved]
        total = scale * sum(run[0] for run in runs)
        line += f" | {name} {total:8.3f} s, differs {max(run[1] for run in runs):.0e}"
        fastest = min(fastest, total)
    print(f"{line} | {fastest / seconds:.1f}x", flush=True)


def wide_sweep(size):
    """1,024 settings, which fill a GPU. The peers solve every 65th."""
    problem = synthetic_problem(size)
    call = functools.partial(sweep.run, functools.partial(mil.smil_pi_da, problem), WIDE)
    first, (models, infos) = timed(call)
    assert infos.converged.all()
    grid, models = (sweep.pick(tree, slice(None, None, 65)) for tree in (WIDE, models))
    label = f"sMIL-PI-DA, 1,024 settings (first call {first:.1f} s)"
    compare(label, timed(call, repeats=REPEATS.value).seconds, [(problem, models)], grid, 64)


def main(_):
    sizes = [int(size) for size in SIZES.value]
    if "wide" in CASES.value:
        wide_sweep(sizes[0])
    for name, (fit, published, grid) in METHODS.items():
        if "concepts" in CASES.value:  # First, so that compilation is counted.
            problems = [synthetic_problem(sizes[0], seed) for seed in range(CONCEPTS.value)]
            seconds, results = timed(list, sweep.over(fit, problems, grid))
            assert all(infos.converged.all() for _, infos in results)
            solved = [(p, models) for p, (models, _) in zip(problems, results, strict=True)]
            solved = solved[: RIVAL_CONCEPTS.value]
            label = f"{name}, {len(problems)} concepts x 64, cold"
            compare(label, seconds, solved, grid, len(problems) / len(solved))
        for size in sizes if "single" in CASES.value else []:
            problem = synthetic_problem(size)
            call = functools.partial(fit, problem, published)
            first, (model, info) = timed(call)
            assert info.converged
            label = f"{name}, m = {size} (first call {first:.1f} s)"
            solved, repeats = [(problem, sweep.stack([model]))], REPEATS.value if size < 1000 else 1
            compare(
                label,
                timed(call, repeats=REPEATS.value).seconds,
                solved,
                sweep.grid(published),
                1,
                repeats,
            )
        if "sweep" in CASES.value:
            problem = synthetic_problem(sizes[0])
            call = functools.partial(sweep.run, functools.partial(fit, problem), grid)
            first, (models, infos) = timed(call)
            assert infos.converged.all()
            label = f"{name}, 64 settings (first call {first:.1f} s)"
            compare(label, timed(call, repeats=REPEATS.value).seconds, [(problem, models)], grid)
        if "large" in CASES.value:
            building, problem = timed(synthetic_problem, LARGE.value)
            solving, (_, info) = timed(fit, problem, published)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            print(
                f"{name}, m = {LARGE.value}, cold: {building + solving:.1f} s with the kernels, "
                f"residual {info.residual:.0e}, peak of this run so far {peak:.1f} GB"
            )


if __name__ == "__main__":
    app.run(main)
