"""A `Classifier`'s scores for many queries over the same photos.

Nearly all the work of the non-linear stage is a photo's damping and its neighbours, and neither
depends on the word. With those kept, a word costs a pass over the features, on the host, and
nothing is compiled for a new query or a new mark.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import numpy as np
import scipy.sparse
from jaxtyping import Array, Float

from weblearn_jax.core.precision import matmul
from weblearn_jax.tagging import calibration, neighbours
from weblearn_jax.tagging.classifier import Classifier, damping_for

_BLOCK_ROWS = 64


class Prepared(NamedTuple):
    features: Float[np.ndarray, "n d"]  # At unit length, in float32.
    damping: Float[np.ndarray, "n 1"] | None = None
    neighbour_shares: scipy.sparse.csr_array | None = None  # (n, s)
    sample_features: Float[np.ndarray, "s d"] | None = None


def prepare(
    classifier: Classifier,
    features: Float[np.ndarray, "n d"],
    block_rows: int = _BLOCK_ROWS,
    progress: Any = iter,
) -> Prepared:
    """It serves any selection of the classifier's words, and any that its lexicon adds.

    `progress` wraps the blocks' first rows.
    """
    if classifier.is_linear:
        return Prepared(features)
    sample = classifier.sample_features
    shared = jax.device_put(
        (classifier.projection, classifier.mean_code, classifier.emphasis, sample)
    )
    starts: Iterable[int] = progress(range(0, len(features), block_rows))
    blocks = (features[start : start + block_rows] for start in starts)
    found = [
        jax.device_get(_stage(np.pad(block, ((0, block_rows - len(block)), (0, 0))), *shared))
        for block in blocks
    ]
    damping, *near = (np.concatenate(part)[: len(features)] for part in zip(*found, strict=True))
    if sample is None:
        return Prepared(features, damping)
    nearest, shares = near
    row_starts = np.arange(len(features) + 1) * nearest.shape[1]
    table = scipy.sparse.csr_array(
        (shares.ravel(), nearest.ravel(), row_starts), (len(features), len(sample))
    )
    return Prepared(features, damping, table, np.asarray(sample, np.float32))


def log_odds(classifier: Classifier, photos: Prepared) -> Float[np.ndarray, "n m"]:
    """Of `classifier.scores(photos.features)`, for a few words."""
    model: Any = jax.device_get(classifier)
    learned = model.embeddings @ model.projection.T
    others = [part for part in (model.text_directions, model.mark_directions) if part is not None]
    products = products_with(photos.features, np.vstack([learned, *others]))
    evidence, products = np.split(products, [len(learned)], axis=1)

    evidence = evidence - model.embeddings @ model.mean_code
    if model.correction is not None:
        said = (model.sample_words == np.arange(len(learned))[:, None, None]).any(2).T
        residuals = said - photos.sample_features @ learned.T
        evidence += model.correction * (photos.neighbour_shares @ residuals)
    if model.emphasis is not None:
        evidence *= photos.damping
    evidence /= np.sqrt((model.embeddings**2).sum(1) + 1e-30)
    if model.text_directions is not None:
        evidence = evidence * model.learned_shares + products[:, : len(learned)]
        products = products[:, len(learned) :]

    result = calibration.log_odds(evidence, model.slopes, model.intercepts)
    if (marked := model.marked_words) is not None:
        result[:, marked] = model.mark_gains * result[:, marked] + products + model.mark_biases
    return result


def products_with(
    features: Float[np.ndarray, "n d"], directions: Float[np.ndarray, "m d"]
) -> Float[np.ndarray, "n m"]:
    """By tiles that stay in a core's cache, which halves the time of one thin product."""
    columns = np.ascontiguousarray(directions.T, np.float32)
    tiled, rest = np.split(features, [len(features) - len(features) % _BLOCK_ROWS])
    products = tiled.reshape(-1, _BLOCK_ROWS, len(columns)) @ columns
    return np.vstack([products.reshape(len(tiled), len(directions)), rest @ columns])


@jax.jit
def _stage(
    features: Array, projection: Array, mean_code: Array, emphasis: Array, sample: Array | None
) -> tuple[Array, ...]:
    damping = damping_for((matmul(features, projection) - mean_code) * emphasis)
    return (damping,) if sample is None else (damping, *neighbours.nearest(features, sample))
