"""Algorithm 1 of "Online Collaborative Learning for Open-Vocabulary Visual Classifiers"."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from weblearn_jax.core import labels, linalg, woodbury
from weblearn_jax.core.errors import InputError
from weblearn_jax.core.precision import matmul
from weblearn_jax.core.types import Batch
from weblearn_jax.ocl.state import State
from weblearn_jax.ocl.sums import accumulate

_WOODBURY_ROWS = 1024  # An update factors an n x n matrix, so a longer batch goes in parts.


class Info(NamedTuple):
    loss: Float[Array, ""]  # The mean over the batch of equation 6, before the update.
    finite: Array  # False if the batch held a NaN or an infinity. The new state is then unusable.


@jax.jit
def update(state: State, batch: Batch) -> tuple[State, Info]:
    """One step of Algorithm 1, in the minibatch form of equations 14 and 15.

        V = (alpha X W + Y U) (U'U + (alpha + beta) I)^-1
        A += X'V / b    B += X'X / b    W = B^-1 A
        C += Y'V / b    D += V'V / b    U = C D^-1

    The iterates are the paper's, but the arithmetic touches only the words in the batch. XLA
    copies C unless it may reuse the buffer: in a loop over a large vocabulary use `lax.scan`, or
    `jax.jit(update, donate_argnums=0)`.
    """
    check_batch(batch, len(state.projection))
    alpha, beta, _ = state.hyper
    features = jnp.asarray(batch.features, jnp.float32)
    words = labels.distinct(batch.words, len(state.word_codes))

    state, gain = _absorb_features(state, features)

    from_features = matmul(features, state.projection)
    pull = alpha * from_features + _embed(state.word_codes, state.code_inverse, words)
    codes = linalg.solve_factored(linalg.cholesky(state.word_gram, alpha + beta), pull.T).T

    # At its minimum over v, equation 6 is |y|^2 + alpha |x W|^2 - v . pull.
    loss = (words >= 0).sum() + alpha * (from_features**2).sum() - (codes * pull).sum()
    real = (features != 0).any(1) | (words >= 0).any(1)
    info = Info(loss / jnp.maximum(real.sum(), 1), jnp.isfinite(loss + gain.sum()))

    if state.sums is not None:
        state = state._replace(sums=accumulate(state.sums, Batch(features, words)))
    if len(features) <= _WOODBURY_ROWS:
        return _absorb(state, features, gain, words, codes), info
    parts = _in_parts(features, 0), _in_parts(gain, 0), _in_parts(words, -1), _in_parts(codes, 0)
    return jax.lax.scan(lambda state, part: (_absorb(state, *part), None), state, parts)[0], info


def check_batch(batch: Batch, num_features: int | None = None) -> None:
    """Refuses shapes that would otherwise fail obscurely, or broadcast into a wrong model."""
    features, words = batch
    if features.ndim != 2 or words.ndim != 2 or len(features) != len(words):
        raise InputError(
            f"features must be (n, d) and words (n, k), not {features.shape} and {words.shape}"
        )
    if not jnp.issubdtype(words.dtype, jnp.integer):
        raise InputError(f"words must be integer ids padded with -1, not {words.dtype}")
    if num_features not in (None, features.shape[1]):
        raise InputError(f"the state takes {num_features} features, not {features.shape[1]}")


def _absorb_features(state: State, features: Float[Array, "n d"]) -> tuple[State, Array]:
    """B^-1 of step 5, and each row's gain. Neither needs the codes, so a sweep can share them."""
    step = functools.partial(woodbury.update, divisor=state.batch_size)
    if len(features) <= _WOODBURY_ROWS:
        inverse, gain = step(state.feature_inverse, features)
    else:
        inverse, gains = jax.lax.scan(step, state.feature_inverse, _in_parts(features, 0))
        gain = jnp.concatenate(gains)[: len(features)]
    return state._replace(feature_inverse=inverse), gain


def _absorb(
    state: State,
    features: Float[Array, "n d"],
    gain: Float[Array, "n d"],
    words: Int[Array, "n k"],
    codes: Float[Array, "n r"],
) -> State:
    """Steps 5 and 6: refits W and U to codes that are held fixed."""
    # W moves by the gain. The equal form B^-1 A drifts in float32 over a long stream.
    projection = state.projection + linalg.cross(gain, codes - matmul(features, state.projection))

    # U moves by E'K, where E = Y - V U'. So U'U moves by K'(E U) + (E U_new)'K, and both
    # products with E need only the batch's own words.
    code_inverse, gain = woodbury.update(state.code_inverse, codes, state.batch_size)
    explained = matmul(codes, state.word_gram)
    before = _embed(state.word_codes, state.code_inverse, words) - explained
    word_codes = labels.scatter(state.word_codes, words, codes / state.batch_size)
    after = (
        _embed(word_codes, code_inverse, words) - explained - matmul(matmul(codes, before.T), gain)
    )
    change = linalg.cross(gain, before + after)
    return state._replace(
        projection=projection,
        word_codes=word_codes,
        code_inverse=code_inverse,
        word_gram=state.word_gram + (change + change.T) / 2,
    )


def _embed(word_codes: Array, code_inverse: Array, words: Array) -> Float[Array, "n r"]:
    """Y U, without forming U."""
    return matmul(labels.gather(word_codes, words), code_inverse)


def _in_parts(rows: Array, padding: int) -> Array:
    padded = jnp.pad(rows, ((0, -len(rows) % _WOODBURY_ROWS), (0, 0)), constant_values=padding)
    return padded.reshape(len(padded) // _WOODBURY_ROWS, _WOODBURY_ROWS, rows.shape[1])
