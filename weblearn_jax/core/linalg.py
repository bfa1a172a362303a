"""Dense linear algebra for symmetric matrices."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from weblearn_jax.core.precision import matmul

_GRAM_LEAF = 512  # Narrower products run below the hardware's peak.
_EXACT_EIGEN_SIZE = 1024
_OVERSAMPLING = 32
_POWER_STEPS = 3


def gram(rows: Float[Array, "n d"], precision: str = "highest") -> Float[Array, "d d"]:
    """rows' @ rows, exactly symmetric. Blocks below the diagonal are mirrored, not computed."""

    def outer(columns: Array) -> Array:
        if len(columns) <= _GRAM_LEAF:
            square = jnp.matmul(columns, columns.T, precision=precision)
            return (square + square.T) / 2
        top, bottom = columns[: len(columns) // 2], columns[len(columns) // 2 :]
        corner = jnp.matmul(top, bottom.T, precision=precision)
        return jnp.block([[outer(top), corner], [corner.T, outer(bottom)]])

    return outer(rows.T)


def cholesky(matrix: Float[Array, "d d"], shift: ArrayLike = 0.0) -> Float[Array, "d d"]:
    """The lower-triangular L with L L' = matrix + shift I; NaN if there is none."""
    shifted = matrix + shift * jnp.eye(len(matrix), dtype=matrix.dtype)
    return jax.lax.linalg.cholesky(shifted, symmetrize_input=False)


def solve_lower(
    lower: Float[Array, "d d"], right: Float[Array, "d k"], *, transposed: bool = False
) -> Float[Array, "d k"]:
    """L^-1 @ right, or L'^-1 @ right."""
    return jax.lax.linalg.triangular_solve(
        lower, right, left_side=True, lower=True, transpose_a=transposed
    )


def solve_factored(lower: Float[Array, "d d"], right: Float[Array, "d k"]) -> Float[Array, "d k"]:
    """(L L')^-1 @ right."""
    return solve_lower(lower, solve_lower(lower, right), transposed=True)


def inverse_factored(lower: Float[Array, "d d"]) -> Float[Array, "d d"]:
    """(L L')^-1, exactly symmetric."""
    return gram(solve_lower(lower, jnp.eye(len(lower), dtype=lower.dtype)))


def top_eigenvectors(
    key: Array, matrix: Float[Array, "d d"], count: int
) -> Float[Array, "d count"]:
    """Leading eigenvectors of a positive semi-definite matrix, the largest first.

    A few of a large matrix come from randomised subspace iteration (Halko, Martinsson and Tropp,
    2011). It may mix directions of nearly equal eigenvalues, which changes a fit by as little.
    """
    size = len(matrix)
    if size <= _EXACT_EIGEN_SIZE or 2 * count > size:
        return jnp.linalg.eigh(matrix)[1][:, ::-1][:, :count]
    basis = jax.random.normal(key, (size, count + _OVERSAMPLING), matrix.dtype)
    basis = jax.lax.fori_loop(
        0, _POWER_STEPS, lambda _, basis: jnp.linalg.qr(matmul(matrix, basis))[0], basis
    )
    within = jnp.linalg.eigh(matmul(basis.T, matmul(matrix, basis)))[1]
    return matmul(basis, within[:, ::-1][:, :count])
