"""Partial against full collaborative filtering (section 3.2 and figure 4 of the OCL paper).

Both factor the label matrix as V U', with no features. Partial filtering fits only the words that a
photo has, and so learns to call every word present. Full filtering counts the others as zeros.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from weblearn_jax.core import labels, linalg
from weblearn_jax.core.precision import matmul

_CONJUGATE_STEPS = 10


class Hyper(NamedTuple):
    absent_weight: ArrayLike = 1.0  # Of the error on a word that a photo lacks.
    ridge: ArrayLike = 0.1


FULL, PARTIAL = Hyper(absent_weight=1.0), Hyper(absent_weight=0.0)


class Factors(NamedTuple):
    codes: Float[Array, "n r"]  # V
    embeddings: Float[Array, "m r"]  # U

    def scores(self) -> Float[Array, "n m"]:
        return matmul(self.codes, self.embeddings.T)


@functools.partial(jax.jit, static_argnames=("num_words", "rank", "rounds"))
def factorise(
    key: Array,
    words: Int[ArrayLike, "n k"],
    hyper: Hyper,
    *,
    num_words: int,
    rank: int,
    rounds: int = 15,
) -> Factors:
    """Minimises the weighted |Y - V U'|^2 + ridge (|V|^2 + |U|^2) by alternating least squares."""
    ids = labels.distinct(words, num_words)
    present = (ids >= 0).astype(jnp.float32)

    def at_present(codes: Array, embeddings: Array) -> Float[Array, "n k"]:
        return present * jnp.einsum("nr,nkr->nk", codes, embeddings[ids], precision="highest")

    def refit(free: Array, fixed: Array, predict: Callable[[Array], Array]) -> Array:
        spread, gram = jax.linear_transpose(predict, free), linalg.gram(fixed)

        def normal(factor: Array) -> Array:
            everywhere = hyper.absent_weight * matmul(factor, gram) + hyper.ridge * factor
            return everywhere + (1 - hyper.absent_weight) * spread(predict(factor))[0]

        # This solves for the change, since `cg` can fail under vmap when given a starting point.
        residual = spread(present)[0] - normal(free)
        return free + jax.scipy.sparse.linalg.cg(normal, residual, maxiter=_CONJUGATE_STEPS)[0]

    def alternate(_: int, factors: Factors) -> Factors:
        codes, embeddings = factors
        codes = refit(codes, embeddings, lambda free: at_present(free, embeddings))
        return Factors(codes, refit(embeddings, codes, lambda free: at_present(codes, free)))

    embeddings = jax.random.normal(key, (num_words, rank), jnp.float32) / rank**0.5
    start = Factors(jnp.zeros((len(ids), rank), jnp.float32), embeddings)
    return jax.lax.fori_loop(0, rounds, alternate, start)
