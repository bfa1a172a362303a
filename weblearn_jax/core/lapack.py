"""Every factorisation and triangular solve, in a form that `vmap` cannot deadlock.

On a CPU, a batched LAPACK call takes one of XLA's threads and then waits for the others. Two such
calls at once on two cores wait for ever. So there these functions take a matrix at a time.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def _a_matrix_at_a_time(call: Callable[..., Any]) -> Callable[..., Any]:
    """`call` takes a matrix and, if it is a solve, a right-hand side."""
    looped = jax.custom_batching.custom_vmap(call)

    @looped.def_vmap
    def _(size: int, batched: list[bool], matrix: Array, *right: Array) -> tuple[Any, Any]:
        if jax.default_backend() != "cpu":
            results = jax.vmap(call, [0 if each else None for each in batched])(matrix, *right)
        elif not batched[0]:  # One matrix serves all the right-hand sides, as further columns.
            columns = jnp.moveaxis(right[0], 0, -1)
            solved = looped(matrix, columns.reshape(len(matrix), -1))
            results = jnp.moveaxis(solved.reshape(columns.shape), -1, 0)
        elif all(batched):
            results = jax.lax.map(lambda each: looped(*each), (matrix, *right))
        else:
            results = jax.lax.map(lambda each: looped(each, *right), matrix)
        return results, jax.tree.map(lambda _: True, results)

    # A custom batching rule has no reverse mode, so derivatives go round it.
    differentiable = jax.custom_jvp(looped)
    differentiable.defjvp(functools.partial(jax.jvp, call))
    return jax.jit(differentiable)


@_a_matrix_at_a_time
def cholesky(matrix: Float[Array, "d d"]) -> Float[Array, "d d"]:
    return jax.lax.linalg.cholesky(matrix, symmetrize_input=False)


@_a_matrix_at_a_time
def solve_lower(lower: Float[Array, "d d"], right: Float[Array, "d *k"]) -> Float[Array, "d *k"]:
    return jax.lax.linalg.triangular_solve(lower, right, left_side=True, lower=True)


@_a_matrix_at_a_time
def solve_lower_transposed(
    lower: Float[Array, "d d"], right: Float[Array, "d *k"]
) -> Float[Array, "d *k"]:
    return jax.lax.linalg.triangular_solve(
        lower, right, left_side=True, lower=True, transpose_a=True
    )


eigh = _a_matrix_at_a_time(lambda matrix: jnp.linalg.eigh(matrix))
svd = _a_matrix_at_a_time(lambda matrix: jnp.linalg.svd(matrix))
qr = _a_matrix_at_a_time(lambda matrix: jnp.linalg.qr(matrix))
