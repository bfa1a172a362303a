"""Times sMIL-PI and sMIL-PI-DA beside PIQP and warm-started DAQP, on kernels already computed.

python -m benchmarks.qp [--cases=single,sweep,concepts,large]
"""

import functools
import resource

import daqp
import numpy as np
import piqp
from absl import app, flags

from benchmarks.measure import timed
from weblearn_jax import mil, sweep

CASES = flags.DEFINE_list("cases", "single,sweep,concepts,large", "What to time.")
SIZES = flags.DEFINE_list("sizes", "400,2000", "Rows of the single problems; sweeps use the first.")
CONCEPTS = flags.DEFINE_integer("concepts", 81, "Concepts in the batch.")
RIVAL_CONCEPTS = flags.DEFINE_integer("rival_concepts", 2, "Those that rivals solve; scaled up.")
LARGE = flags.DEFINE_integer("large", 20_000, "Rows of the low-rank problem.")
REPEATS = flags.DEFINE_integer("repeats", 5, "Our timings are the best of this many.")

PRICES = [0.1, 1.0, 10.0, 100.0]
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


def synthetic_problem(rows, seed=0):
    """The paper's proportions, with rectified features of ten classes and 40% wrong hits."""
    random = np.random.default_rng(seed)
    hits, negatives, targets = rows // 16 * 15, rows - rows // 16, 500
    classes = random.integers(1, 10, hits + negatives + targets)
    classes[:hits] *= random.random(hits) < 0.4
    latent = 0.7 * random.normal(size=(10, 128))[classes] + random.normal(size=(len(classes), 128))
    latent[-targets:] += 0.5 * random.normal(size=128)
    mixed = latent / np.sqrt(np.arange(1, 129)) @ random.normal(size=(128, 512)) / 2.5
    features = np.maximum(mixed + random.normal(-0.3, 0.3, mixed.shape), 0).astype(np.float32)
    text = random.multinomial(8, random.dirichlet(np.full(200, 0.1), 10)[classes[:hits]])
    return mil.problem(features[:hits], features[hits:-targets], text, target=features[-targets:])


def dense_dual(problem, hyper):
    """(8) or (18) as matrices: Hessian, linear term, equalities, their targets, upper bounds."""
    labels = problem.labels[problem.labels != 0]
    rows, bags, adapts = len(labels), int((labels > 0).sum()), isinstance(hyper, mil.DAHyper)
    gram, size = problem.gram[:rows, :rows], rows + bags + adapts * rows
    hessian, linear, equalities = (
        np.zeros((size, size)),
        np.zeros(size),
        np.zeros((2 + adapts, size)),
    )
    hessian[:rows, :rows] = gram * np.outer(labels, labels)
    linear[:rows] = -np.where(labels > 0, 2 * hyper.sigma - 1, 1)
    equalities[0, :rows] = labels

    blocks = [(problem.text_gram[:bags, :bags] / hyper.gamma, hyper.c1, 0, rows)]
    if adapts:
        trend = rows * hyper.c3 / hyper.lam * problem.mismatch[:rows]
        blocks.append((gram / hyper.lam, hyper.c3, trend, rows + bags))
    for equality, (kernel, budget, trend, start) in zip(equalities[1:], blocks, strict=True):
        spans = slice(0, len(kernel)), slice(start, start + len(kernel))
        for span in spans:
            equality[span] = 1
            linear[span] += trend - budget * kernel.sum(1)
            for other in spans:
                hessian[span, other] += kernel
    targets = np.array([0, *(budget * len(kernel) for kernel, budget, _, _ in blocks)], float)
    upper = np.full(size, np.inf)
    upper[bags:rows] = hyper.c2
    return hessian, linear, equalities, targets, upper


def solve_piqp(dual, _):
    hessian, linear, equalities, targets, upper = dual
    solver = piqp.DenseSolver()
    solver.settings.eps_abs = solver.settings.eps_rel = 1e-9
    lower = np.zeros_like(upper)
    solver.setup(hessian.T, linear, np.asfortranarray(equalities), targets, x_l=lower, x_u=upper)
    solver.solve()
    return solver.result.x.copy(), None


def solve_daqp(dual, multipliers):
    hessian, linear, equalities, targets, upper = dual
    bounds = np.append(np.minimum(upper, 1e30), targets), np.append(np.zeros_like(upper), targets)
    sense = np.repeat([0, 5], [len(upper), len(targets)]).astype(np.int32)  # 5 marks an equality.
    x, _, _, info = daqp.solve(
        hessian, linear, equalities, *bounds, sense, primal_tol=1e-9, dual_start=multipliers
    )
    return x, info["lam"]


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


def main(_):
    sizes = [int(size) for size in SIZES.value]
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
