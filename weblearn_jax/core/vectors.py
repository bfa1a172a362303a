"""Row-wise operations on features."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float


def unit_rows(features: Float[ArrayLike, "n d"]) -> Float[Array, "n d"]:
    """Each row at unit length, in float32. A row of zeros stays zero."""
    rows = jnp.asarray(features, jnp.float32)
    length = jnp.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / jnp.where(length == 0, 1, length)
