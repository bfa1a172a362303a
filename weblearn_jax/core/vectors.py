"""Row-wise operations on features."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float


def unit_rows(features: Float[ArrayLike, "n d"]) -> Float[Array, "n d"]:
    """Each row at unit length, in float32. A row of zeros stays zero."""
    rows = jnp.asarray(features, jnp.float32)
    if jnp.result_type(features) != jnp.float16:  # Whose squares always fit.
        rows = rows / largest(rows)
    length = jnp.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / jnp.where(length == 0, 1, length)


def largest(rows: Float[Array, "n d"]) -> Float[Array, "n 1"]:
    """Each row's largest magnitude, or 1. Squares of a row divided by it stay within range."""
    most = jnp.abs(rows).max(-1, keepdims=True, initial=0)
    return jax.lax.stop_gradient(jnp.where(most == 0, 1, most))
