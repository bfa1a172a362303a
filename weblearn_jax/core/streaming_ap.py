"""Exact average precision without holding or sorting the n x m scores.

AP needs only the rank of each relevant photo. One pass collects the relevant photos' scores, and
a second counts how many photos fall between each two of them.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int


class Ladder(NamedTuple):
    """Word j's relevant scores, ascending, are `rungs[starts[j] : starts[j + 1]]`."""

    rungs: Float[np.ndarray, "relevant"]
    starts: Int[np.ndarray, "m+1"]
    reached: Int[Array, "relevant"]  # The photos whose highest rung is this one.


def ladder(
    words: Int[np.ndarray, "relevant"], scores: Float[np.ndarray, "relevant"], num_words: int
) -> Ladder:
    """From the word and the score of each relevant pair."""
    order = np.lexsort((scores, words))
    starts = np.searchsorted(words[order], np.arange(num_words + 1)).astype(np.int32)
    return Ladder(scores[order], starts, jnp.zeros(len(scores), jnp.int32))


@jax.jit
def climb(ladder: Ladder, scores: Float[Array, "n m"], real: Bool[Array, "n"]) -> Ladder:
    """Counts a block of photos, by a binary search of every word's rungs at once."""
    rungs, first, end = jnp.asarray(ladder.rungs), ladder.starts[:-1], ladder.starts[1:]

    def narrow(step: Array, passed: Array) -> Array:
        tried = passed + (1 << (steps - 1 - step))
        return jnp.where((tried <= end) & (rungs[tried - 1] <= scores), tried, passed)

    steps = 32 - jax.lax.clz(jnp.max(end - first))
    passed = jax.lax.fori_loop(0, steps, narrow, jnp.broadcast_to(first, scores.shape))
    highest = jnp.where((passed > first) & real[:, None], passed - 1, len(rungs))
    return ladder._replace(reached=ladder.reached.at[highest].add(1, mode="drop"))


def average_precision(ladder: Ladder) -> Float[np.ndarray, "m"]:
    """As `metrics.average_precision`, once every photo has been counted."""
    rungs, starts, reached = map(np.asarray, ladder)
    sizes = np.diff(starts)
    words = np.repeat(np.arange(len(sizes)), sizes)
    ends = starts[1:][words]
    below = np.concatenate([[0], np.cumsum(reached, dtype=np.int64)])
    opens_tie = (rungs != np.roll(rungs, 1)) | (np.arange(len(rungs)) == starts[words])
    tie_start = np.maximum.accumulate(np.where(opens_tie, np.arange(len(rungs)), 0))
    precision = (ends - tie_start) / (below[ends] - below[tie_start])
    totals = np.bincount(words, precision, len(sizes))
    return np.where(sizes > 0, totals / np.maximum(sizes, 1), np.nan)
