"""The word prior: each word borrows from the words nearest to it in meaning.

A word's classifier gains STRENGTH * cosine^3 / sqrt(count) of each related word's. Its own grows
with its count, so the loan matters most to a rare word, and is all that an unseen word has.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from weblearn_jax.core.precision import matmul
from weblearn_jax.core.vectors import unit_rows

STRENGTH = 1.5
_LENDERS = 32
_BLOCK_COSINES = 2**24


class Loans(NamedTuple):
    """For each borrower, its lenders, the most closely related first."""

    lenders: Int[Array, "borrowers k"]
    shares: Float[Array, "borrowers k"]


@jax.jit
def loans(
    borrowers: Float[ArrayLike, "borrowers e"],
    own_ids: Int[ArrayLike, "borrowers"],
    vectors: Float[ArrayLike, "m e"],
    counts: Int[ArrayLike, "m"],
) -> Loans:
    """Finds the lenders among all m words, from text embeddings.

    Args:
      borrowers: The embeddings of the words that borrow.
      own_ids: Where each stands among the m words, or -1. No word lends to itself.
      vectors: The embeddings of the m words.
      counts: Their numbers of photos.
    """
    # All single words share a large common direction, which would make them all look related.
    centre = jnp.asarray(vectors, jnp.float32).mean(0)
    lenders = unit_rows(vectors - centre)

    def nearest(borrower: tuple[Array, Array]) -> tuple[Array, Array]:
        vector, own = borrower
        cosines = jnp.where(np.arange(len(lenders)) == own, 0, matmul(vector, lenders.T))
        return jax.lax.top_k(cosines, min(_LENDERS, len(lenders)))

    queries = unit_rows(borrowers - centre), jnp.asarray(own_ids)
    cosines, ids = jax.lax.map(nearest, queries, batch_size=1 + _BLOCK_COSINES // len(lenders))
    rarity = jax.lax.rsqrt(jnp.maximum(jnp.asarray(counts, jnp.float32), 1))
    return Loans(ids, STRENGTH * jnp.maximum(cosines, 0) ** 3 * rarity[ids])


@jax.jit
def borrowed(table: Float[Array, "m r"], loans: Loans) -> Float[Array, "borrowers r"]:
    """For each borrower, the weighted sum of its lenders' rows."""

    def add_lender(total: Array, loan: tuple[Array, Array]) -> tuple[Array, None]:
        lenders, shares = loan
        return total + shares[:, None] * table[lenders], None

    nothing = jnp.zeros((len(loans.lenders), table.shape[1]), jnp.float32)
    return jax.lax.scan(add_lender, nothing, (loans.lenders.T, loans.shares.T))[0]
