"""Problems for sMIL-PI, and the same duals in the form that PIQP and DAQP take."""

import daqp
import numpy as np
import piqp

from weblearn_jax import mil


def synthetic_photos(rows, seed=0):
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
    return features[:hits], features[hits:-targets], text, features[-targets:]


def synthetic_problem(rows, seed=0):
    *photos, target = synthetic_photos(rows, seed)
    return mil.problem(*photos, target=target)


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
