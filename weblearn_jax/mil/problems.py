"""Turns one concept's photos and text into kernels that every setting can share."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float
from numpy.typing import ArrayLike

from weblearn_jax.core import float64, kernels
from weblearn_jax.core.checks import require_positive
from weblearn_jax.core.errors import InputError
from weblearn_jax.core.sweep import padded_size
from weblearn_jax.mil import bags
from weblearn_jax.mil.checks import checked_matrix, checked_weights

MAX_EXACT_ROWS = 4096  # Bags plus negatives. Larger problems take the low-rank form.
DEFAULT_RANK = 512

Kind = Literal["gaussian", "linear"]


class Shape(NamedTuple):
    """Sizes after padding. Problems of one shape share a compiled solver."""

    bags: int
    rows: int  # Bags plus negatives.
    photos: int


class Problem(NamedTuple):
    """Rows are the positive bags, then the negatives, then padding."""

    gram: Float[Array, "m m"] | kernels.LowRank
    text_gram: Float[Array, "k k"] | kernels.LowRank | None  # Of the first k rows.
    has_text: Bool[Array, " k"]
    labels: Float[Array, " m"]  # 1, -1, or 0 for padding.
    sizes: Float[Array, " m"]  # Photos in each row.
    weights: Float[Array, " m"]
    mismatch: Float[Array, " m"] | None  # Mean kernel to the rows less that to the target.
    kernel: kernels.Kernel
    points: Float[Array, "s d"]  # What prediction needs: the photos, or else the landmarks.
    readout: bags.Pooling | Float[Array, "s s"]  # From rows to points: pooling, or whitening.


@float64.entry_point
def problem(
    positives: ArrayLike,
    negatives: ArrayLike,
    text: ArrayLike | None = None,
    bag_size: int | Sequence[int] | np.ndarray = 15,
    bandwidth: float | None = None,
    target: ArrayLike | None = None,
    *,
    kernel: Kind = "gaussian",
    text_kernel: Kind = "linear",
    text_bandwidth: float | None = None,
    negative_text: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    rank: int | None = None,
    shape: Shape | None = None,
) -> Problem:
    """Checks the arrays and computes their kernels. Nothing is normalised or reordered.

    Args:
        positives: Features of the relevant photos, (n+, d). Consecutive rows share a bag.
        negatives: Features of the irrelevant photos, (n-, d).
        text: The privileged view of the positives, (n+, t). Plain sMIL needs none.
        bag_size: One size, with the last bag taking what is left, or each bag's size.
        bandwidth: Of the Gaussian kernel; by default from the spread of the training photos.
        target: Unlabelled photos like those that will be scored, for sMIL-PI-DA.
        kernel: The kind of the visual kernel.
        text_kernel: The kind of the text kernel.
        text_bandwidth: As `bandwidth`, for a Gaussian text kernel.
        negative_text: The negatives' text. Given it, their slack too must come from the text.
        weights: One for each photo, positives first. They multiply C1 and C2; a bag takes the
            mean of its photos'.
        rank: Landmarks of the low-rank form. By default kernels are exact up to 4,096 bags and
            negatives, and have rank 512 beyond.
        shape: Sizes to pad to; by default the next of a few. Padding changes no result.
    """
    positives = checked_matrix("positives", positives)
    count, width = positives.shape
    photos = np.concatenate([positives, checked_matrix("negatives", negatives, columns=width)])
    bag_sizes = bags.bag_sizes(count, bag_size)
    sizes = np.concatenate([bag_sizes, np.ones(len(photos) - count, int)])
    labels = np.where(np.arange(len(sizes)) < len(bag_sizes), 1.0, -1.0)
    weights = checked_weights(weights, count, len(photos))

    needed = Shape(len(bag_sizes), len(sizes), len(photos))
    shape = shape or Shape(*map(padded_size, needed))
    if np.less(shape, needed).any() or shape.bags > shape.rows:
        raise InputError(f"This problem needs {needed}, which does not fit in {shape}.")
    if rank is None and len(sizes) > MAX_EXACT_ROWS:
        rank = DEFAULT_RANK

    visual = _kernel(kernel, bandwidth, photos)
    gram, points, readout = _gram(visual, photos, sizes, shape.rows, shape.photos, rank)

    text_gram, with_text = None, needed.bags if negative_text is None else needed.rows
    text_rows = shape.bags if negative_text is None else shape.rows
    if text is not None:
        text = checked_matrix("text", text, rows=count)
        if negative_text is not None:
            rest = checked_matrix(
                "negative_text", negative_text, len(photos) - count, text.shape[1]
            )
            text = np.concatenate([text, rest])
        textual = _kernel(text_kernel, text_bandwidth, text)
        text_gram, _, _ = _gram(textual, text, sizes[:with_text], text_rows, shape.photos, rank)

    built = Problem(
        gram=gram,
        text_gram=text_gram,
        has_text=np.arange(text_rows) < with_text,  # type: ignore[arg-type]
        labels=_pad(labels, shape.rows),
        sizes=_pad(sizes.astype(float), shape.rows),
        weights=_pad(np.add.reduceat(weights, np.cumsum(sizes) - sizes) / sizes, shape.rows),
        mismatch=None,
        kernel=visual,
        points=points,
        readout=readout,
    )
    if target is None:
        return built
    target = checked_matrix("target", target, columns=width)
    return built._replace(mismatch=_mismatch(float64.to_host(built), target))


def _kernel(kind: Kind, bandwidth: float | None, points: np.ndarray) -> kernels.Kernel:
    if kind == "linear":
        return kernels.Linear()
    if kind != "gaussian":
        raise InputError(f"There is no {kind!r} kernel; choose gaussian or linear.")
    if bandwidth is None:
        bandwidth = kernels.default_bandwidth(points)
    require_positive(bandwidth=bandwidth)
    return kernels.Gaussian(np.float64(bandwidth))


def _gram(
    kernel: kernels.Kernel,
    points: np.ndarray,
    sizes: np.ndarray,
    num_rows: int,
    num_points: int,
    rank: int | None,
) -> tuple[Array | kernels.LowRank, Array, bags.Pooling | Array]:
    """The kernel between rows, with the `points` and `readout` of a `Problem`."""
    pool, padded = bags.pooling(sizes, num_points), _pad(points, num_points)
    if rank is None:
        return bags.mean_gram(kernel, padded, pool, num_rows), padded, pool
    require_positive(rank=rank)
    if isinstance(kernel, kernels.Linear) and points.shape[1] <= rank:
        landmarks = np.eye(points.shape[1])  # These span everything, so nothing is lost.
    else:
        landmarks = points[np.linspace(0, len(points) - 1, rank).astype(int)]
    gram, whitening = bags.low_rank_mean_gram(kernel, padded, landmarks, pool, num_rows)
    return gram, landmarks, whitening  # type: ignore[return-value]


def _mismatch(built: Problem, target: np.ndarray) -> Array:
    """The paper's Z'v: each row's mean kernel to the source, less its mean kernel to the target."""
    size = padded_size(len(target))
    shares = _pad(np.full((len(target), 1), 1 / len(target)), size)
    to_target = np.asarray(
        kernels.expansion(built.kernel, built.points, _pad(target, size), shares)
    )
    source = np.abs(built.labels) / np.abs(built.labels).sum()
    if isinstance(built.gram, kernels.LowRank):
        factor = built.gram.factor
        between = source @ factor - to_target[:, 0] @ built.readout
        return factor @ between + source * built.gram.residual
    assert isinstance(built.readout, bags.Pooling)
    rows, shares = built.readout
    return built.gram @ source - np.bincount(rows, shares * to_target[:, 0], len(source))


def _pad(rows: np.ndarray, size: int) -> Array:
    return np.pad(rows, [(0, size - len(rows))] + [(0, 0)] * (rows.ndim - 1))  # type: ignore[return-value]
