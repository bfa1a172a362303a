"""Ridge regression for each word (Hoerl and Kennard, 1970), streamed and without an intercept."""

from typing import NamedTuple

from jaxtyping import Array, ArrayLike

from weblearn_jax import ocl
from weblearn_jax.baselines.words import from_sums
from weblearn_jax.baselines.words.interface import Learner, Setup, full_rank
from weblearn_jax.core import linalg
from weblearn_jax.core.precision import matmul
from weblearn_jax.core.types import LinearModel
from weblearn_jax.ocl.ridge import choose_ridge


class Hyper(NamedTuple):
    ridge: ArrayLike | None = None  # None chooses it by generalised cross-validation.


def learner(setup: Setup) -> Learner:
    return from_sums.learner(setup, solve, Hyper())._replace(ignores=("rank", "epochs"))


def solve(key: Array, sums: ocl.Sums, hyper: Hyper) -> LinearModel:
    """Minimises |Y - X U'|^2 + ridge |U|^2."""
    ridge = choose_ridge(key, sums) if hyper.ridge is None else hyper.ridge
    inverse = linalg.inverse_factored(linalg.cholesky(sums.gram, ridge))
    return full_rank(matmul(sums.word_features, inverse))
