"""Each word's held-out evidence as a histogram: enough to rank models and to calibrate them."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

BINS = 128
_SPREAD = 3.0  # Bins are narrow within this many standard deviations, and widen beyond.
_LOWEST = -0.5  # On the squashed scale. Below it, all evidence is alike.


class Histograms(NamedTuple):
    photos: Int[Array, "m bins"]
    positives: Int[Array, "m bins"]


def empty(num_words: int) -> Histograms:
    return Histograms(*(jnp.zeros((num_words, BINS), jnp.int32) for _ in range(2)))


def add(
    histograms: Histograms,
    evidence: Float[Array, "n m"],
    words: Int[Array, "n k"],
    real: Bool[Array, "n"],
) -> Histograms:
    """Counts the real photos of a block. Ids past m are ignored."""
    squashed = evidence / (_SPREAD + jnp.abs(evidence))
    bins = jnp.clip(((squashed - _LOWEST) * (BINS / (1 - _LOWEST))).astype(jnp.int32), 0, BINS - 1)
    bins = jnp.where(real[:, None], bins, BINS)
    photos = jax.vmap(lambda row, at: row.at[at].add(1, mode="drop"))(histograms.photos, bins.T)
    own_bins = jnp.take_along_axis(bins, words, 1, mode="clip")
    positives = histograms.positives.at[words, own_bins].add(
        1, mode="drop", wrap_negative_indices=False
    )
    return Histograms(photos, positives)


def bin_centres() -> Float[np.ndarray, "bins"]:
    squashed = _LOWEST + (np.arange(BINS) + 0.5) * (1 - _LOWEST) / BINS
    return _SPREAD * squashed / (1 - np.abs(squashed))
