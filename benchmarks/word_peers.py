"""What OCL is timed beside: the algorithm as the paper prints it, and scikit-learn's Ridge."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve

from weblearn_jax import ocl
from weblearn_jax.core import labels

BATCH = 256
ALPHA, BETA, *_ = ocl.Hyper()


def printed_start(state):
    """The matrices of Algorithm 1 for a state from `ocl.init`."""
    w, u, _ = jax.tree.map(jnp.copy, ocl.model(state))
    d, r = w.shape
    return w, u, w * BETA / ALPHA, jnp.eye(d) * ALPHA / BETA, u * BETA, jnp.eye(r) / BETA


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


def dense_labels(words, num_words):
    dense = np.zeros((len(words), num_words), np.float32)
    dense[(words >= 0).nonzero()[0], words[words >= 0]] = 1
    return dense


def ridge_fit(features, words, num_words):
    """The call to time. Ridge is given its penalty, and dense labels."""
    from sklearn.linear_model import Ridge

    return functools.partial(Ridge(solver="cholesky").fit, features, dense_labels(words, num_words))
