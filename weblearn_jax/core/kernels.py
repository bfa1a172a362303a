"""Gaussian and linear kernels, evaluated in blocks or through a low-rank factor.

A kernel's kind is its type, and so static; its bandwidth is a leaf, and so traced.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from weblearn_jax.core import lapack
from weblearn_jax.core.precision import matmul

BLOCK_ROWS = 1024


class Gaussian(NamedTuple):
    """k(x, z) = exp(-|x - z|^2 / (2 bandwidth^2))."""

    bandwidth: ArrayLike

    def __call__(self, x: Float[Array, "n d"], z: Float[Array, "s d"]) -> Float[Array, "n s"]:
        distances = jnp.sum(x**2, 1)[:, None] + jnp.sum(z**2, 1) - 2 * matmul(x, z.T)
        return jnp.exp(-jnp.maximum(distances, 0) / (2 * jnp.square(self.bandwidth)))

    def diagonal(self, x: Float[Array, "n d"]) -> Float[Array, " n"]:
        return jnp.ones(len(x), x.dtype)


class Linear(NamedTuple):
    """k(x, z) = x . z."""

    def __call__(self, x: Float[Array, "n d"], z: Float[Array, "s d"]) -> Float[Array, "n s"]:
        return matmul(x, z.T)

    def diagonal(self, x: Float[Array, "n d"]) -> Float[Array, " n"]:
        return jnp.sum(x**2, 1)


Kernel = Gaussian | Linear


class LowRank(NamedTuple):
    """The kernel matrix `factor @ factor.T + diag(residual)`, never formed."""

    factor: Float[Array, "n r"]
    residual: Float[Array, " n"]


def default_bandwidth(points: Float[np.ndarray, "n d"]) -> float:
    """The bandwidth at which two points the mean squared distance apart have kernel 1/e."""
    spread = float(np.sqrt(np.var(points, axis=0, dtype=np.float64).sum()))
    # Identical points leave only rounding noise, and any bandwidth serves them.
    return spread if spread > 1e-9 * np.abs(points[0]).max() else 1.0


def in_blocks(rows: Float[Array, "n ..."], limit: int = BLOCK_ROWS) -> Float[Array, "b k ..."]:
    """Rows cut into equal blocks of at most `limit`, the last filled up with zeros."""
    count = max(1, -(-len(rows) // limit))
    size = -(-len(rows) // count)
    padding = [(0, count * size - len(rows))] + [(0, 0)] * (rows.ndim - 1)
    return jnp.pad(rows, padding).reshape(count, size, *rows.shape[1:])


@jax.jit
def expansion(
    kernel: Kernel,
    x: Float[Array, "n d"],
    points: Float[Array, "s d"],
    coefficients: Float[Array, "s m"],
) -> Float[Array, "n m"]:
    """`kernel(x, points) @ coefficients`, one block of the kernel matrix at a time."""
    dtype = coefficients.dtype
    terms = in_blocks(points, 4 * BLOCK_ROWS), in_blocks(coefficients, 4 * BLOCK_ROWS)

    def expand(block: Array) -> Array:
        def add(total: Array, term: tuple[Array, Array]) -> tuple[Array, None]:
            values = kernel(block.astype(dtype), term[0].astype(dtype))
            return total + matmul(values.astype(dtype), term[1]), None

        return jax.lax.scan(add, jnp.zeros((len(block), coefficients.shape[1]), dtype), terms)[0]

    return jnp.concatenate(jax.lax.map(expand, in_blocks(x)))[: len(x)]


def nystrom(
    kernel: Kernel, points: Float[Array, "n d"], landmarks: Float[Array, "r d"]
) -> tuple[LowRank, Float[Array, "r r"]]:
    """The Nystrom approximation, with the diagonal made exact.

    Returns:
        The approximation, and the matrix that turns `kernel(x, landmarks)` into x's row of its
        factor.
    """
    values, vectors = lapack.eigh(kernel(landmarks, landmarks))
    kept = values > 1e-10 * values[-1]  # Duplicate landmarks add no direction.
    whitening = vectors * kept / jnp.sqrt(jnp.where(kept, values, 1))
    factor = expansion(kernel, points, landmarks, whitening)
    residual = kernel.diagonal(points.astype(factor.dtype)) - jnp.sum(factor**2, 1)
    return LowRank(factor, jnp.maximum(residual, 0)), whitening
