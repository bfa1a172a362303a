"""The paper's primal problems (3) and (12), written out for cvxpy with explicit features."""

import cvxpy as cp
import numpy as np
from scipy.spatial.distance import cdist


def solve_primal(data, hyper, *, text=True, adapt=False, weights=None, negative_text=None):
    """The target's decision values less the bias, the bias, and each bag's slack."""
    photos = np.concatenate([data.positives, data.negatives, data.target])
    values, vectors = np.linalg.eigh(
        np.exp(-cdist(photos, photos, "sqeuclidean") / (2 * data.bandwidth**2))
    )
    mapped = (vectors * np.sqrt(np.maximum(values, 0)))[:, values > 1e-12]
    count, bags = len(data.positives), len(data.sizes)
    weights = np.ones(len(photos) - len(data.target)) if weights is None else weights

    def pool(rows):
        means = [bag.mean(0) for bag in np.split(rows[:count], np.cumsum(data.sizes)[:-1])]
        return np.concatenate([means, rows[count:]])

    z, target = pool(mapped[: len(weights)]), mapped[len(weights) :]
    is_bag = np.arange(len(z)) < bags
    prices = pool(weights) * np.where(is_bag, hyper.c1, hyper.c2)

    w, b = cp.Variable(z.shape[1]), cp.Variable()
    objective, slack = cp.sum_squares(w) / 2, cp.Variable(len(z), nonneg=True)
    constraints = []
    if text:
        words = pool(data.text if negative_text is None else np.vstack([data.text, negative_text]))
        w_text = cp.Variable(words.shape[1])
        constraints.append(slack[: len(words)] == words @ w_text + cp.Variable())
        objective += hyper.gamma * cp.sum_squares(w_text) / 2
    objective += prices @ slack
    if adapt:
        # (12) about its centre: w_hat = rho v + shift, with constants dropped.
        prior = len(z) * hyper.c3 / hyper.lam * (z.mean(0) - target.mean(0))
        shift = cp.Variable(z.shape[1])
        zeta = z @ (prior + shift) + cp.Variable()
        constraints.append(zeta >= 0)
        objective += hyper.lam * cp.sum_squares(shift) / 2 + hyper.c3 * cp.sum(zeta)
        slack = slack + zeta
    margins = np.where(is_bag, 2 * hyper.sigma - 1, 1)
    constraints.append(cp.multiply(np.where(is_bag, 1, -1), z @ w + b) >= margins - slack)
    cp.Problem(cp.Minimize(objective), constraints).solve(
        cp.CLARABEL, tol_gap_abs=1e-13, tol_gap_rel=1e-13, tol_feas=1e-12
    )
    return target @ w.value, b.value, slack.value[:bags]
