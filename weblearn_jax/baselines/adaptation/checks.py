"""Refuses domains and settings that cannot be adapted. Traced values cannot be read, and pass."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from weblearn_jax import mil
from weblearn_jax.core.checks import require_positive, validate
from weblearn_jax.core.errors import InputError
from weblearn_jax.core.kernels import LowRank
from weblearn_jax.mil.checks import checked_matrix
from weblearn_jax.mil.problems import MAX_EXACT_ROWS


def checked_domains(source: ArrayLike, target: ArrayLike) -> tuple[Array, Array]:
    """Both domains as finite tables of one width. Call it with float64 on."""
    source, target = (
        jnp.asarray(x if isinstance(x, jax.core.Tracer) else checked_matrix(name, x), float)
        for name, x in (("source", source), ("target", target))
    )
    if source.shape[1] != target.shape[1]:
        raise InputError(
            f"The source has {source.shape[1]} features and the target {target.shape[1]}. "
            "Embed both with one encoder."
        )
    if min(len(source), len(target)) < 2:
        raise InputError("Adaptation needs at least two photos in the source and in the target.")
    return source, target


def checked_inputs(
    source: ArrayLike, target: ArrayLike, hyper: Any, max_rank: int | None
) -> tuple[Array, Array, Any, int]:
    """The arguments of a subspace method, the last being the static number of directions.

    A traced rank cannot set a shape, so it masks that many of `max_rank` directions instead.
    """
    validate(hyper)
    source, target = checked_domains(source, target)
    width = source.shape[1]
    if max_rank is None:
        max_rank = width if isinstance(hyper.rank, jax.core.Tracer) else int(np.ceil(hyper.rank))
    require_positive(max_rank=max_rank)
    return source, target, hyper, min(max_rank, width)


def dense_gram(problem: mil.Problem) -> Array:
    if isinstance(problem.gram, LowRank):
        raise InputError(
            f"KMM, STM and DASVM need the exact kernel: use at most {MAX_EXACT_ROWS:,} rows, "
            "and give mil.problem no rank."
        )
    return problem.gram
