"""Subspace alignment (Fernando, Habrard, Sebban and Tuytelaars, ICCV 2013)."""

import functools
from typing import NamedTuple

import jax
from jaxtyping import Array, ArrayLike

from weblearn_jax.baselines.adaptation.checks import checked_inputs
from weblearn_jax.baselines.adaptation.maps import FeatureMap, about, principal
from weblearn_jax.core import float64
from weblearn_jax.core.checks import validate
from weblearn_jax.core.precision import matmul


class SAHyper(NamedTuple):
    rank: ArrayLike = 30

    def validate(self) -> None:
        validate(self)


@float64.entry_point
def sa(
    source: ArrayLike, target: ArrayLike, hyper: SAHyper, *, max_rank: int | None = None
) -> FeatureMap:
    """With principal bases S and T, maps the source by S S'T and the target by T.

    Each domain is centred on its own mean. The rank is given, where the paper bounds it and then
    cross-validates. `max_rank` caps a traced rank, and so the cost of a sweep.
    """
    return _sa(*checked_inputs(source, target, hyper, max_rank))


@functools.partial(jax.jit, static_argnums=3)
def _sa(source: Array, target: Array, hyper: SAHyper, columns: int) -> FeatureMap:
    own, other = principal(source, hyper.rank, columns), principal(target, hyper.rank, columns)
    aligned = matmul(own, matmul(own.T, other))
    return FeatureMap(about(source.mean(0), aligned), about(target.mean(0), other))
