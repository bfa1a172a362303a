"""Double precision for the functions that need it, without changing the caller's setting."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

import jax
import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Float64RequiredError(RuntimeError):
    """A float64 function was staged in float32. JAX cannot switch in the middle of a trace."""


@contextlib.contextmanager
def scope() -> Iterator[None]:
    """Turns float64 on. A TPU has none, so there the work moves to the host's CPU."""
    with jax.enable_x64(True), contextlib.ExitStack() as stack:
        if jax.default_backend() == "tpu":
            stack.enter_context(jax.default_device(jax.local_devices(backend="cpu")[0]))
        yield


def to_host(tree: Result) -> Result:
    """Concrete arrays as NumPy, since JAX truncates float64 arrays that leave the scope."""
    return jax.tree.map(lambda x: x if isinstance(x, jax.core.Tracer) else np.asarray(x), tree)


def entry_point(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Runs `function` in float64 and returns NumPy arrays. It can still be traced."""

    @functools.wraps(function)
    def in_float64(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if not jax.config.read("jax_enable_x64") and _is_staging():
            raise Float64RequiredError(
                f"{function.__name__} needs float64: put `with jax.enable_x64(True):` around "
                "your jitted call, or use sweep.run, which does so itself."
            )
        with scope():
            return to_host(function(*args, **kwargs))

    return in_float64


def _is_staging() -> bool:
    """Whether `jit` or a loop is recording. Under a bare `vmap`, constants stay concrete."""
    return isinstance(jax.lax.neg(np.float32(0)), jax.core.Tracer)
