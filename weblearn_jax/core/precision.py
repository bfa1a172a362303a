"""Matrix products with their precision stated.

JAX's default is TF32 on a GPU and bfloat16 on a TPU. Recursions and solves diverge at either.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike


def matmul(a: ArrayLike, b: ArrayLike) -> Array:
    """`a @ b` at the full precision of its operands, on every device."""
    return jnp.matmul(a, b, precision=jax.lax.Precision.HIGHEST)
