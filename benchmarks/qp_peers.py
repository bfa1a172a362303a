"""The duals of sMIL-PI in the form that PIQP and DAQP take."""

import daqp
import numpy as np
import piqp

from weblearn_jax import mil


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
