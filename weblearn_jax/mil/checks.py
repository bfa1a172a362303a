"""Refuses input that has no solution, naming the cause."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from weblearn_jax.core.checks import is_traced
from weblearn_jax.core.errors import InputError


def checked_matrix(
    name: str, values: ArrayLike, rows: int | None = None, columns: int | None = None
) -> np.ndarray:
    """`values` as a finite table of floats with at least one row. Traced values go unread."""
    matrix: Any = values if is_traced(values) else np.asarray(values)
    if matrix.size == 0 and not len(matrix):
        raise InputError(
            f"{name} is empty. Training needs photos of both classes, and any target needs some."
        )
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must be a table of numbers with a row a photo, "
            f"not {matrix.dtype} of shape {matrix.shape}."
        )
    if rows not in (None, len(matrix)):
        raise InputError(f"{name} has {len(matrix)} rows for {rows} photos; give one row a photo.")
    if columns not in (None, matrix.shape[1]):
        raise InputError(f"{name} has {matrix.shape[1]} columns, but the positives have {columns}.")
    if not is_traced(matrix) and not (finite := np.isfinite(matrix).all(axis=1)).all():
        raise InputError(
            f"Row {finite.argmin()} of {name} is not finite (NaN or infinity); remove it."
        )
    return matrix.astype(np.promote_types(matrix.dtype, np.float32), copy=False)


def checked_weights(weights: ArrayLike | None, positives: int, photos: int) -> np.ndarray:
    if weights is None:
        return np.ones(photos)
    column = checked_matrix("weights", np.reshape(weights, (-1, 1)), rows=photos)[:, 0]
    if is_traced(column):
        return column.astype(float)
    if (column < 0).any():
        raise InputError(f"Weight {column.argmin()} is negative; weights must be 0 or more.")
    if not (column[:positives].any() and column[positives:].any()):
        raise InputError("The weights leave a single class; give some weight to each.")
    return column.astype(float)


def checked_kernel_matrix(name: str, values: ArrayLike, photos: int) -> np.ndarray:
    matrix = checked_matrix(name, values)
    if matrix.shape != (photos, photos):
        raise InputError(
            f"A precomputed {name} needs a row and a column for each of the {photos} photos, "
            f"positives first, not the shape {matrix.shape}."
        )
    if not is_traced(matrix) and abs(matrix - matrix.T).max() > 1e-4 * abs(matrix).max():
        raise InputError(
            f"The precomputed {name} is not symmetric. Put its columns in the order of its rows."
        )
    return matrix
