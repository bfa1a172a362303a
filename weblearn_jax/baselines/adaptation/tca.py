"""Transfer component analysis (Pan, Tsang, Kwok and Yang, IEEE TNN 2011)."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from weblearn_jax.baselines.adaptation.checks import checked_inputs
from weblearn_jax.baselines.adaptation.maps import FeatureMap, leading, shared_map
from weblearn_jax.core import float64, lapack
from weblearn_jax.core.checks import validate
from weblearn_jax.core.linalg import gram
from weblearn_jax.core.precision import matmul


class TCAHyper(NamedTuple):
    rank: ArrayLike = 100
    mu: ArrayLike = 1.0  # The price of |W|^2, against the distance between the domains' means.

    def validate(self) -> None:
        validate(self)


@float64.entry_point
def tca(
    source: ArrayLike, target: ArrayLike, hyper: TCAHyper, *, max_rank: int | None = None
) -> FeatureMap:
    """Maps a photo to k(x)'W, with W the leading eigenvectors of (KLK + mu I)^-1 KHK.

    They have unit length, as in the common implementations. The paper's constraint W'KHKW = I
    would give the same directions but whiten them, which lifts the noise in the later ones.

    The kernel is linear, which makes the map a matrix and the eigenproblem d by d. For another
    kernel, pass the rows of its factor from `kernels.nystrom`. `max_rank` caps a traced rank.
    """
    return _tca(*checked_inputs(source, target, hyper, max_rank))


@functools.partial(jax.jit, static_argnums=3)
def _tca(source: Array, target: Array, hyper: TCAHyper, columns: int) -> FeatureMap:
    rows = jnp.concatenate([source, target])
    # With rows = U S V' and W = U w, the embedding KW is rows @ (V S) w, and |W| = |w|.
    squares, directions = lapack.eigh(gram(rows))
    squares = jnp.maximum(squares, 0)
    basis = directions * jnp.sqrt(squares)
    mean = matmul(rows.mean(0), basis)
    scatter = jnp.diag(squares**2) - len(rows) * jnp.outer(mean, mean)
    gap = matmul(source.mean(0) - target.mean(0), basis)

    # KLK = gap gap' has rank one, so (I + KLK / mu)^(-1/2) has a closed form.
    stretch = jnp.sqrt(1 + jnp.sum(gap**2) / hyper.mu)
    pull = gap / (hyper.mu * stretch * (1 + stretch))

    def shrink(matrix: Array) -> Array:
        return matrix - jnp.outer(pull, matmul(gap, matrix))

    components = shrink(leading(shrink(shrink(scatter).T), hyper.rank, columns)[1])
    lengths = jnp.linalg.norm(components, axis=0)
    return shared_map(source, matmul(basis, components / jnp.where(lengths > 0, lengths, 1)))
