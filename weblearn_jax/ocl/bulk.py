"""The bulk form of OCL: one pass of plain sums, then one solve."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from weblearn_jax.core import linalg
from weblearn_jax.core.checks import require_positive
from weblearn_jax.core.errors import InputError
from weblearn_jax.core.precision import matmul
from weblearn_jax.core.types import Batch
from weblearn_jax.ocl.consolidation import default_rank, solved_state
from weblearn_jax.ocl.online import check_batch
from weblearn_jax.ocl.ridge import choose_ridge
from weblearn_jax.ocl.state import Hyper, State, model
from weblearn_jax.ocl.sums import Sums, accumulate, empty_sums

_HOST_ROWS = 8192  # NumPy arrays reach the device this many rows at a time.
_accumulate_in_place = jax.jit(accumulate, donate_argnums=0)


def fit(
    key: Array,
    features: Float[ArrayLike, "n d"],
    words: Int[ArrayLike, "n k"],
    *,
    num_words: int,
    rank: int | None = None,
    ridge: ArrayLike | None = None,
    hyper: Hyper = Hyper(),  # noqa: B008 (it is immutable)
    batch_size: int = 256,
) -> State:
    """Learns from a whole set at once. `update` and `extend` can carry on from the result.

    Args:
      key: Seeds the randomised steps, which are used only above 1,024 features.
      features: Used as given. A memory-mapped array is read a block at a time.
      words: Word ids, padded with -1.
      num_words: m.
      rank: By default the full rank, up to 1,024.
      ridge: The penalty on W U'. By default it is chosen by generalised cross-validation.
      hyper: Alpha and beta for later online updates.
      batch_size: The nominal size of later online batches.
    """
    require_positive(num_words=num_words, rank=rank, ridge=ridge, batch_size=batch_size)
    batch = _checked(features, words, num_words)
    sums = _add_all(empty_sums(batch.features.shape[1], num_words), batch)
    return from_sums(key, sums, rank=rank, ridge=ridge, hyper=hyper, batch_size=batch_size)


def extend(key: Array, state: State, batch: Batch, *, ridge: ArrayLike | None = None) -> State:
    """Adds a large batch to any state, and consolidates."""
    batch = _checked(*batch, len(state.word_codes), len(state.projection))
    sums = _implied_sums(state) if state.sums is None else jax.tree.map(jnp.copy, state.sums)
    return consolidate(key, state._replace(sums=_add_all(sums, batch)), ridge=ridge)


def consolidate(key: Array, state: State, *, ridge: ArrayLike | None = None) -> State:
    """Replaces the online model by the best one for all the photos that the state has seen."""
    if state.sums is None:
        raise InputError("this state keeps no sums: start it with keep_sums=True, or by `fit`")
    rank, hyper, batch_size = state.projection.shape[1], state.hyper, state.batch_size
    return from_sums(key, state.sums, rank=rank, ridge=ridge, hyper=hyper, batch_size=batch_size)


def from_sums(
    key: Array,
    sums: Sums,
    *,
    rank: int | None = None,
    ridge: ArrayLike | None = None,
    hyper: Hyper = Hyper(),  # noqa: B008
    batch_size: ArrayLike = 256,
) -> State:
    """The consolidated state for a set of sums. The arguments are those of `fit`."""
    sums = Sums(*(jnp.asarray(part, jnp.float32) for part in sums))
    hyper = hyper._replace(ridge=choose_ridge(key, sums) if ridge is None else ridge)
    rank = rank or default_rank(len(sums.gram), len(sums.word_counts))
    return solved_state(key, sums, hyper, batch_size, rank=rank)._replace(sums=sums)


def _checked(
    features: ArrayLike, words: ArrayLike, num_words: int, num_features: int | None = None
) -> Batch:
    batch = Batch(*(x if isinstance(x, jax.Array) else np.asarray(x) for x in (features, words)))  # type: ignore[arg-type]
    check_batch(batch, num_features)
    if not len(batch.features):
        raise InputError("there are no photos to learn from")
    if not isinstance(batch.words, jax.core.Tracer):
        largest = np.max(np.asarray(batch.words), initial=-1)
        if largest >= num_words:
            raise InputError(f"word id {largest} is outside a vocabulary of {num_words}")
    return batch


def _add_all(sums: Sums, batch: Batch) -> Sums:
    """Consumes `sums`."""
    step = len(batch.features) if isinstance(batch.features, jax.Array) else _HOST_ROWS
    for start in range(0, len(batch.features), step):
        parts = batch if step >= len(batch.features) else (x[start : start + step] for x in batch)
        # Waiting keeps one block in flight, where the queue would hold a copy of them all.
        sums = jax.block_until_ready(_accumulate_in_place(sums, Batch(*parts)))
    if not isinstance(sums.gram, jax.core.Tracer) and not np.isfinite(sums.features).all():
        raise InputError("the features hold NaN or infinite values")
    return sums


@jax.jit
def _implied_sums(state: State) -> Sums:
    """Sums under which the state's own model is the least-squares fit.

    B gives X'X, and the normal equations give the part of X'Y that lies within the model's rank.
    The number of photos assumes rows of unit length, and the word counts are lower bounds.
    """
    alpha, beta, ridge = state.hyper
    penalised = linalg.inverse_factored(linalg.cholesky(state.feature_inverse)) * state.batch_size
    prior = state.batch_size * beta / alpha + ridge
    gram = penalised - prior * jnp.eye(len(penalised), dtype=jnp.float32)
    projection, embeddings, _ = model(state)
    fitted = matmul(penalised, projection)
    explained = (matmul(embeddings, matmul(projection.T, fitted)) * embeddings).sum(1)
    return Sums(
        gram=gram,
        word_features=matmul(embeddings, fitted.T),
        word_counts=jnp.ceil(explained),
        features=jnp.zeros(len(gram), jnp.float32),
        photos=jnp.round(jnp.trace(gram)),
    )
