"""Stage 2: solves exactly on the variables that are off their bounds, and corrects that set."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from weblearn_jax.core.linalg import cholesky, solve_factored, solve_lower
from weblearn_jax.core.precision import matmul
from weblearn_jax.core.qp.program import TARGET_RESIDUAL, Certificate, Program, lagrangian_slope

_MAX_STEPS = 10
_FREE_FRACTIONS = (0.125, 0.25, 0.4, 0.6, 1.0)  # Shapes are static, so the free set is padded.
_MAX_CG_STEPS = 300


class _State(NamedTuple):
    x: Float[Array, " n"]
    free: Bool[Array, " n"]
    checked: Certificate
    checks: Int[Array, ""]


class _System(NamedTuple):
    """Newton's equations on the free variables, scaled to unit curvature and unit rows."""

    scale: Float[Array, " n"]  # Zero on the bound variables.
    slope: Float[Array, " n"]
    equalities: Float[Array, "k n"]
    imbalance: Float[Array, " k"]


def polish(
    program: Program, x: Float[Array, " n"], *, matrix_free: bool
) -> tuple[Certificate, Int[Array, ""]]:
    """The last point reached and the Newton steps taken. One step is typical."""

    def step(checked: Certificate, free: Array) -> tuple[Array, Array]:
        slope = lagrangian_slope(program, checked.gradient, checked.multipliers)
        imbalance = matmul(program.equalities, checked.x) - program.targets
        move, correction = newton_step(program, free, slope, imbalance, matrix_free)
        x, multipliers = checked.x + move, checked.multipliers + correction
        slope = lagrangian_slope(program, program.gradient(x), multipliers)
        inside = jnp.clip(x, 0, program.upper)
        released = jnp.where(inside > 0, slope, -slope) > TARGET_RESIDUAL / 10
        return inside, jnp.where(free, x == inside, released) & (program.upper > 0)

    def unfinished(state: _State) -> Array:
        return (state.checked.residual > TARGET_RESIDUAL) & (state.checks <= _MAX_STEPS)

    # The check leads the body, so that the program holds one copy of it, not two.
    def check_then_step(state: _State) -> _State:
        checked = program.certify(state.x, state.checked.multipliers)
        state = state._replace(checked=checked, checks=state.checks + 1)
        x, free = jax.lax.cond(unfinished(state), step, lambda c, f: (c.x, f), checked, state.free)
        return state._replace(x=x, free=free)

    unchecked = Certificate.unchecked(x, len(program.targets))
    start = _State(x, (x > 0) & (x < program.upper), unchecked, jnp.asarray(0))
    end = jax.lax.while_loop(unfinished, check_then_step, start)
    return end.checked, end.checks - 1


def newton_step(
    program: Program,
    free: Bool[Array, " n"],
    slope: Float[Array, " n"],
    imbalance: Float[Array, " k"],
    matrix_free: bool,
) -> tuple[Float[Array, " n"], Float[Array, " k"]]:
    """The move of the free variables and of the multipliers that cancels slope and imbalance."""
    scale = free / jnp.sqrt(program.curvature)
    lengths = jnp.linalg.norm(program.equalities * scale, axis=1)
    row_scale = jnp.where(lengths > 0, 1 / lengths, 0)
    rows = row_scale[:, None] * program.equalities * scale
    solve = _solve_iteratively if matrix_free else _solve_directly
    move, correction = solve(program, _System(scale, scale * slope, rows, row_scale * imbalance))
    return scale * move, row_scale * correction


def _solve_directly(program: Program, system: _System) -> tuple[Array, Array]:
    free, total = system.scale > 0, len(system.scale)
    order = jnp.argsort(~free)
    scale = system.scale[order]
    columns = jnp.concatenate([system.equalities, system.slope[None]]).T[order]

    def solve_leading(size: int) -> tuple[Array, Array]:
        hessian = program.hessian(order[:size]) * jnp.outer(scale[:size], scale[:size])
        root = cholesky(hessian, jnp.where(scale[:size] > 0, 1e-11, 1))
        halfway = solve_lower(root, columns[:size])
        products = matmul(halfway.T, halfway)
        correction = solve_small(products[:-1, :-1], system.imbalance - products[:-1, -1])
        move = solve_lower(root, matmul(halfway, jnp.append(correction, 1)), transposed=True)
        return jnp.pad(-move, (0, total - size)), correction

    # A small system is cheap at any size, and each size adds to the compilation.
    sizes = sorted({min(total, max(96, int(total * part))) for part in _FREE_FRACTIONS})
    branches = [functools.partial(solve_leading, size) for size in sizes]
    move, correction = jax.lax.switch(jnp.sum(free.sum() > jnp.array(sizes)), branches)
    return jnp.zeros(total).at[order].set(move, unique_indices=True), correction


def _solve_iteratively(program: Program, system: _System) -> tuple[Array, Array]:
    """Conjugate gradients within the equalities, for kernels too large to factorise."""
    rows = system.equalities
    origin = program.gradient(jnp.zeros_like(system.scale))
    pseudo_inverse = solve_small(matmul(rows, rows.T), rows)

    def curve(move: Array) -> Array:
        return system.scale * (program.gradient(system.scale * move) - origin)

    def project(vector: Array) -> Array:
        return vector - matmul(matmul(rows, vector), pseudo_inverse)

    feasible = -matmul(system.imbalance, pseudo_inverse)
    within, _ = jax.scipy.sparse.linalg.cg(
        lambda move: project(curve(project(move))),
        -project(system.slope + curve(feasible)),
        tol=1e-4,
        maxiter=_MAX_CG_STEPS,
    )
    move = feasible + project(within)
    return move, -matmul(pseudo_inverse, system.slope + curve(move))


def solve_small(matrix: Float[Array, "k k"], right: Float[Array, "k ..."]) -> Array:
    """Solves for the equalities' multipliers. One that binds no free variable gets zero."""
    return solve_factored(cholesky(matrix, 1e-13 * jnp.diagonal(matrix) + 1e-30), right)
