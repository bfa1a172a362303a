"""The one-pass sums from which the best linear model can be solved at any time."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from weblearn_jax.core import labels, linalg
from weblearn_jax.core.types import Batch

_BLOCK_ROWS = 4096


class Sums(NamedTuple):
    """Each field adds up over photos, so order does not matter and shards merge exactly."""

    gram: Float[Array, "d d"]  # X'X
    word_features: Float[Array, "m d"]  # Y'X
    word_counts: Int[Array, "m"]  # Y'1
    features: Float[Array, "d"]  # X'1
    photos: Int[Array, ""]  # Those with features or words; padding does not count.

    def of_first(self, num_words: int) -> "Sums":
        """The sums for only so many words."""
        return self._replace(
            word_features=self.word_features[:num_words], word_counts=self.word_counts[:num_words]
        )


def empty_sums(num_features: int, num_words: int) -> Sums:
    return Sums(
        gram=jnp.zeros((num_features, num_features), jnp.float32),
        word_features=jnp.zeros((num_words, num_features), jnp.float32),
        word_counts=jnp.zeros(num_words, jnp.int32),
        features=jnp.zeros(num_features, jnp.float32),
        photos=jnp.zeros((), jnp.int32),
    )


def accumulate(sums: Sums, batch: Batch) -> Sums:
    """Adds a batch of any size, in blocks that bound the working memory."""
    blocks, left_over = divmod(len(batch.features), _BLOCK_ROWS)

    def add_block(index: Array, sums: Sums) -> Sums:
        start = index * _BLOCK_ROWS
        parts = (jax.lax.dynamic_slice_in_dim(part, start, _BLOCK_ROWS) for part in batch)
        return _add(sums, Batch(*parts))

    if blocks:
        sums = jax.lax.fori_loop(0, blocks, add_block, sums)
    if left_over:
        sums = _add(sums, Batch(*(part[-left_over:] for part in batch)))
    return sums


def _add(sums: Sums, batch: Batch) -> Sums:
    features = jnp.asarray(batch.features, jnp.float32)
    words = labels.distinct(batch.words, len(sums.word_counts))
    real = (features != 0).any(1) | (words >= 0).any(1)
    return Sums(
        # Rounding averages out in a plain sum, so a GPU may use its tensor cores here.
        gram=sums.gram + linalg.gram(features, precision="high"),
        word_features=labels.scatter(sums.word_features, words, features),
        word_counts=labels.count(words, sums.word_counts),
        features=sums.features + features.sum(0),
        photos=sums.photos + real.sum(dtype=jnp.int32),
    )
