"""Refuses settings that are out of range, for every method."""

from typing import Any

import jax
import numpy as np

from weblearn_jax.core.errors import InputError


def is_traced(tree: Any) -> bool:
    """Whether JAX is tracing any part of it, so that its values cannot be read."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def require_positive(*, at_most: Any = np.inf, **values: Any) -> None:
    """Checks numbers, or a grid's axes. None passes, as does a traced value: it cannot be read."""
    for name, value in values.items():
        if value is None or is_traced(value):
            continue
        numbers = np.ravel(value)
        wrong = numbers[~((numbers > 0) & (numbers <= at_most) & np.isfinite(numbers))]
        if len(wrong):
            limit = f"at most {at_most:g}" if np.isfinite(at_most) else "finite"
            raise InputError(f"{name} must be positive and {limit}, not {wrong[0]:g}.")


def validate(hyper: Any) -> None:
    """Raises `InputError` unless every field of a setting, or of a grid, is positive."""
    require_positive(**hyper._asdict())
