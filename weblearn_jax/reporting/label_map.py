"""Word embeddings laid out on a plane and grouped, as in Figure 1 of the OCL paper."""

from typing import NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Float, Int

from weblearn_jax.core.errors import InputError

FEWEST_WORDS = 4
MOST_CLUSTERS = 10


class LabelMap(NamedTuple):
    positions: Float[np.ndarray, "m 2"]
    clusters: Int[np.ndarray, "m"]  # Counted from 0.


def label_map(embeddings: Float[ArrayLike, "m r"], *, seed: int = 0) -> LabelMap:
    """t-SNE positions for the embeddings' directions, and Ward clusters of those positions.

    Most directions are nearly orthogonal, so clustering them gives one large group of leftovers.
    """
    from sklearn.cluster import AgglomerativeClustering
    from sklearn.manifold import TSNE
    from sklearn.preprocessing import normalize
    from threadpoolctl import threadpool_limits

    directions = normalize(np.asarray(embeddings, np.float32))
    count = len(directions)
    if count < FEWEST_WORDS:
        raise InputError(f"A map needs {FEWEST_WORDS} words or more, not {count}.")
    layout = TSNE(
        perplexity=min(15, (count - 1) / 3), max_iter=500, init="random", random_state=seed
    )
    grouping = AgglomerativeClustering(min(MOST_CLUSTERS, round(count**0.5)))
    with threadpool_limits(1):  # For a few hundred points, threads only wait for each other.
        positions = layout.fit_transform(directions)
    return LabelMap(positions, grouping.fit_predict(positions))
