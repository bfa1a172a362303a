"""LEML (Yu, Jain, Kar and Dhillon, ICML 2014) with squared loss: equation 1 of the OCL paper.

    |Y - X W U'|^2 + ridge (|W|^2 + |U|^2)

It alternates between W and U. The paper finds W by conjugate gradients over the photos; in the
eigenvectors of X'X and U'U that step is an exact division, so one pass of sums is enough.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from weblearn_jax import ocl
from weblearn_jax.baselines.words import from_sums
from weblearn_jax.baselines.words.interface import PAPER_RANK, Learner, Setup
from weblearn_jax.core import lapack, linalg
from weblearn_jax.core.precision import matmul
from weblearn_jax.core.types import LinearModel

_ROUNDS = 5


class Hyper(NamedTuple):
    ridge: ArrayLike = 2.0  # The paper's lambda.


def learner(setup: Setup) -> Learner:
    """The setup's epochs are rounds of alternation, each of which stands for a pass."""
    rank, rounds = setup.rank_or(PAPER_RANK), setup.epochs or _ROUNDS
    return from_sums.learner(setup, functools.partial(solve, rank=rank, rounds=rounds), Hyper())


def solve(key: Array, sums: ocl.Sums, hyper: Hyper, *, rank: int, rounds: int) -> LinearModel:
    energies, axes = lapack.eigh(sums.gram)
    energies = jnp.maximum(energies, 0)[:, None]
    targets = matmul(sums.word_features, axes)

    def alternate(_: int, model: LinearModel) -> LinearModel:
        embeddings, sizes = _balanced(model)
        projection = matmul(targets.T, embeddings) / (energies * sizes + hyper.ridge)
        lower = linalg.cholesky(linalg.gram(jnp.sqrt(energies) * projection), hyper.ridge)
        solved = matmul(projection, linalg.inverse_factored(lower))
        return LinearModel(projection, matmul(targets, solved))

    # The start is a random sketch of the ridge solution, which is near the answer.
    sketch = jax.random.normal(key, (len(axes), rank), jnp.float32) / rank**0.5
    start = LinearModel(sketch, matmul(targets, sketch / (energies + hyper.ridge)))
    projection, embeddings, _ = jax.lax.fori_loop(0, rounds, alternate, start)
    return LinearModel(matmul(axes, projection), embeddings)


def _balanced(model: LinearModel) -> tuple[Float[Array, "m r"], Float[Array, "r"]]:
    """The U of the least penalty for the same W U', and the diagonal of its diagonal U'U.

    Alternation alone moves weight between the two factors only very slowly.
    """
    inner = linalg.gram(model.projection)
    factor = matmul(model.embeddings, linalg.cholesky(inner, _rounding(inner.diagonal())))
    squares, turn = lapack.eigh(linalg.gram(factor))
    sizes = jnp.sqrt(jnp.maximum(squares, _rounding(squares)))
    return matmul(factor, turn) / jnp.sqrt(sizes), sizes


def _rounding(values: Float[Array, "r"]) -> Float[Array, ""]:
    return 1e-5 * values.max() + 1e-30
