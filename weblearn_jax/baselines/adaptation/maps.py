"""What the subspace methods return, and the statistics of a domain that adapters start from."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from weblearn_jax.core import lapack
from weblearn_jax.core.kernels import Gaussian
from weblearn_jax.core.linalg import gram
from weblearn_jax.core.precision import matmul

_NEGLIGIBLE = 1e-12  # Of the largest eigenvalue: what rounding leaves in an empty direction.


class Affine(NamedTuple):
    """x @ matrix + offset. Columns beyond a traced rank are zero, which changes no distance."""

    matrix: Float[Array, "d k"]
    offset: Float[Array, " k"]

    def __call__(self, features: Float[Array, "n d"]) -> Float[Array, "n k"]:
        return features @ self.matrix + self.offset


class FeatureMap(NamedTuple):
    """Train on `source(x)` and score `target(x)`."""

    source: Affine
    target: Affine


def about(centre: Float[Array, " d"], matrix: Float[Array, "d k"]) -> Affine:
    return Affine(matrix, -matmul(centre, matrix))


def shared_map(source: Array, matrix: Float[Array, "d k"]) -> FeatureMap:
    """One map for both domains, with the source's mean as its origin."""
    both = about(source.mean(0), matrix)
    return FeatureMap(both, both)


def leading(
    matrix: Float[Array, "d d"], rank: ArrayLike, columns: int
) -> tuple[Float[Array, " k"], Float[Array, "d k"]]:
    """The largest eigenvalues and their vectors; past either rank, 1 and a column of zeros."""
    values, vectors = lapack.eigh(matrix)
    values, vectors = values[::-1][:columns], vectors[:, ::-1][:, :columns]
    kept = (jnp.arange(columns) < rank) & (values > _NEGLIGIBLE * values[0])
    return jnp.where(kept, values, 1), vectors * kept


def principal(rows: Float[Array, "n d"], rank: ArrayLike, columns: int) -> Float[Array, "d k"]:
    """The leading principal directions, from the smaller of the two Gram matrices."""
    centred = rows - rows.mean(0)
    if not columns <= len(rows) < rows.shape[1]:
        return leading(gram(centred), rank, columns)[1]
    values, vectors = leading(gram(centred.T), jnp.inf, columns)
    return matmul(centred.T, vectors) / jnp.sqrt(values) * (jnp.arange(columns) < rank)


def relative_gaussian(rows: Float[Array, "n d"], width: ArrayLike) -> Gaussian:
    """`width` times `kernels.default_bandwidth`, for rows that may be traced."""
    variance = rows.var(0).sum()
    return Gaussian(width * jnp.sqrt(jnp.where(variance > 0, variance, 1)))
