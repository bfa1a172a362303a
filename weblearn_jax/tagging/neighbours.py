"""The non-linear stage: a kernel average over the nearest photos of a stored sample.

Where the linear model errs on a photo's neighbours, it probably errs on the photo. The average
of their residuals, y - x W U', follows from the averages of their words and of their features.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from weblearn_jax.core import labels
from weblearn_jax.core.precision import matmul

NEIGHBOURS = 32
_ABSTENTION = 0.5  # The weight of "no correction", which wins where no neighbour is close.


def averages(
    features: Float[Array, "n d"],
    sample_features: Float[Array, "s d"],
    sample_words: Int[Array, "s k"],
    num_words: int,
    own_rows: Int[Array, "n"] | None = None,
) -> tuple[Float[Array, "n d"], Float[Array, "n m"]]:
    """The weighted features and words of each photo's neighbours, without its own row."""
    sample_features = jnp.asarray(sample_features, jnp.float32)
    near, shares = nearest(features, sample_features, own_rows)

    def add(totals: tuple[Array, Array], each: tuple[Array, Array]) -> tuple[tuple, None]:
        rows, share = each[0], each[1][:, None]
        words = labels.add_to_rows(totals[1], jnp.asarray(sample_words)[rows], share)
        return (totals[0] + share * sample_features[rows], words), None

    nothing = jnp.zeros_like(features), jnp.zeros((len(features), num_words), jnp.float32)
    return jax.lax.scan(add, nothing, (near.T, shares.T))[0]


def nearest(
    features: Float[Array, "n d"],
    sample_features: Float[Array, "s d"],
    own_rows: Int[Array, "n"] | None = None,
) -> tuple[Int[Array, "n k"], Float[Array, "n k"]]:
    """Each photo's neighbours in the sample, and their weights."""
    cosines = matmul(features, jnp.asarray(sample_features, jnp.float32).T)
    if own_rows is not None:
        cosines = jnp.where(jnp.arange(cosines.shape[1]) == own_rows[:, None], -1, cosines)
    cosines, rows = jax.lax.top_k(cosines, NEIGHBOURS)
    # The kernel falls to zero at the last neighbour, so it suits any encoder's range of cosines.
    edge = cosines.min(1, keepdims=True)
    closeness = ((cosines - edge) / jnp.maximum(1 - edge, 1e-2)) ** 3
    return rows, closeness / (closeness.sum(1, keepdims=True) + _ABSTENTION)
