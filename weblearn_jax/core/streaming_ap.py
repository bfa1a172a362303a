"""Exact average precision without holding or sorting the n x m scores.

AP needs only the rank of each relevant photo. One pass collects the relevant photos' scores, and
a second counts how many photos fall between each two of them.
"""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

_BANDS = (64, 16, 4, 1)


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
    """Counts a block of photos."""
    (rungs, starts, reached), num_words = map(jnp.asarray, ladder), scores.shape[1]
    # Vocabularies list common words first. In bands, the rest are spared their long searches.
    edges = sorted({0, *(num_words // share for share in _BANDS)})
    for low, high in itertools.pairwise(edges):
        highest = _highest_rungs(rungs, starts[low : high + 1], scores[:, low:high])
        at = reached.at[jnp.where(real[:, None], highest, -1)]
        reached = at.add(1, mode="drop", wrap_negative_indices=False)
    return ladder._replace(reached=reached)


def _highest_rungs(rungs: Array, starts: Array, scores: Array) -> Int[Array, "n m"]:
    """The highest rung that each score reaches, or -1, by a binary search of all words at once."""
    first, end = starts[:-1], starts[1:]
    steps = 32 - jax.lax.clz(jnp.max(end - first))

    def narrow(step: Array, passed: Array) -> Array:
        tried = passed + (1 << (steps - 1 - step))
        rung = rungs.at[tried - 1].get(mode="clip", wrap_negative_indices=False)
        return jnp.where((tried <= end) & (rung <= scores), tried, passed)

    passed = jax.lax.fori_loop(0, steps, narrow, jnp.broadcast_to(first, scores.shape))
    return jnp.where(passed > first, passed - 1, -1)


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


def of_table(scores: Float[Array, "n m"], relevant: np.ndarray) -> Float[np.ndarray, "m"]:
    """Both passes, over scores that are all at hand."""
    photos, words = np.nonzero(relevant)
    if not len(words):
        return np.full(scores.shape[1], np.nan)
    rungs = ladder(words, np.asarray(scores)[photos, words], scores.shape[1])
    return average_precision(climb(rungs, scores, np.ones(len(scores), bool)))
