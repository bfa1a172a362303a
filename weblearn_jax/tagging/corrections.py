"""From photos marked yes or no to a change in one word's log odds, and which photos to ask about.

    log odds(x) = gain * before(x) + x w + bias

The change is a Bayesian logistic regression whose prior mean is the uncorrected model. It is solved
in the dual, with one weight for each mark, and then moved as little as puts every marked photo on
its side of the threshold. It depends on the set of marks alone, so taking one back is exact.

Log odds here are measured from the word's threshold: above 0 a photo gets the tag. There are few
marks, so all of this runs on the host.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.special
from jaxtyping import Bool, Float, Int


class Prior(NamedTuple):
    """Variances of the change."""

    direction: float  # Of x w, for a typical photo.
    gain: float
    bias_by_pair: float  # The bias moves every photo, so only a yes and a no together free it.


LEARNED = Prior(6.0, 0.1, 2.0)  # For a word that captions taught.
UNLEARNED = Prior(20.0, 0.3, 0.3)  # Any other, such as a pet's name, may be rare and mean nothing.

_MOST_BIAS = 9.0
_MARGIN = 0.5
_LEAST_FALL = 1.0  # A wrong photo that was under the threshold already must still sink.
_SLACK = 1e-5  # It bounds the change where marks contradict each other.
_MAX_STEPS, _LONGEST_STEP, _TOLERANCE = 100, 2.0, 1e-6
_TELLTALE = 0.9  # The cosine at which a direction is as good as one photo.
_CANDIDATES = 300
_FEWEST_ABOVE = 0.02  # The share of photos above the level that is asked about.


class Marked(NamedTuple):
    """One word's marks."""

    features: Float[np.ndarray, "k d"]  # At unit length.
    before: Float[np.ndarray, "k"]  # The uncorrected log odds.
    answers: Bool[np.ndarray, "k"]


class Change(NamedTuple):
    direction: Float[np.ndarray, "d"]
    bias: float
    gain: float
    weights: Float[np.ndarray, "k"]  # The direction is this mix of the centred marked photos.

    def log_odds(self, features: np.ndarray, before: np.ndarray) -> np.ndarray:
        return self.gain * before + features @ self.direction + self.bias


def fit(marked: Marked, mean: Float[np.ndarray, "d"], prior: Prior) -> Change:
    """The change that the marks ask for. `mean` is that of the training photos."""
    centred, before = marked.features.astype(float) - mean, marked.before.astype(float)
    scale = prior.direction / _spread(centred, mean)
    local, levels = scale * centred @ centred.T, before - before.mean()
    bias_variance = min(
        _MOST_BIAS, prior.bias_by_pair * min(marked.answers.sum(), (~marked.answers).sum())
    )
    kernel = local + bias_variance + prior.gain * np.outer(levels, levels)
    weights = _logistic_weights(kernel, before, marked.answers)
    gain = max(0.0, 1 + prior.gain * levels @ weights)
    bias = bias_variance * weights.sum() + (1 - gain) * before.mean()

    sides, moved = np.where(marked.answers, 1, -1), local @ weights
    lacking = _MARGIN - sides * (gain * before + moved + bias)
    if not marked.answers.any():
        lacking = np.maximum(lacking, _LEAST_FALL + moved)
    weights = scale * (weights + _least_push(local, sides, lacking))
    direction = weights @ centred
    return Change(direction, float(bias - direction @ mean), float(gain), weights)


def blurred(
    change: Change, marked: Marked, mean: Float[np.ndarray, "d"], least: int
) -> Change | None:
    """Nearly the same change, in which no photo weighs more than `least` - 1 others do.

    A direction that one photo dominates would give that photo's features away. There is no such
    change with too few marks, or with marks that are all nearly one picture.
    """
    if len(marked.answers) < least:
        return None
    centred, cap = marked.features.astype(float) - mean, np.sort(np.abs(change.weights))[-least]
    weights = change.weights.clip(-cap, cap) / max(cap, np.finfo(float).tiny)
    wanted, given = centred @ change.direction, centred @ (weights @ centred)
    weights *= given @ wanted / max(given @ given, np.finfo(float).tiny)
    direction = weights @ centred
    lengths = np.linalg.norm(centred, axis=1) * np.linalg.norm(direction)
    if least > 1 and (np.abs(centred @ direction) > _TELLTALE * lengths).any():
        return None
    bias = change.bias + (change.direction - direction) @ mean
    return Change(direction, float(bias), change.gain, weights)


def doubtful(log_odds: Float[np.ndarray, "n"], count: int) -> tuple[np.ndarray, np.ndarray]:
    """The photos to choose `count` questions from, and their log odds from the level in doubt.

    That level is the threshold, or lower if hardly any photo reaches it.
    """
    offsets = log_odds - min(0.0, np.quantile(log_odds, 1 - _FEWEST_ABOVE))
    rows = np.argsort(np.abs(offsets), kind="stable")[: _CANDIDATES + count]
    return rows, offsets[rows]


def most_telling(
    features: Float[np.ndarray, "n d"],
    offsets: Float[np.ndarray, "n"],
    marked: Float[np.ndarray, "k d"],
    mean: Float[np.ndarray, "d"],
    prior: Prior,
    count: int,
) -> Int[np.ndarray, "count"]:
    """Of the `doubtful` photos, those whose answers would most reduce the doubt about the rest.

    Each choice lowers the posterior covariance as its answer will, so look-alikes are not asked.
    """
    centred, known = np.vstack([marked, features]).astype(float) - mean, len(marked)
    kernel = prior.direction / _spread(centred, mean) * centred @ centred.T + _MOST_BIAS
    noisy = kernel[:known, :known] + 4 * np.eye(known)  # An answer at even odds has variance 4.
    across = kernel[:known, known:]
    covariance = kernel[known:, known:] - across.T @ np.linalg.solve(noisy, across)
    doubts = (scipy.special.expit(offsets) * scipy.special.expit(-offsets)).clip(1e-9)
    chosen: list[int] = []
    for _ in range(min(count, len(features))):
        variances = covariance.diagonal() + 1 / doubts
        worth = doubts @ covariance**2 / variances
        worth[chosen] = -1
        chosen.append(best := int(worth.argmax()))
        covariance = covariance - np.outer(covariance[best], covariance[best]) / variances[best]
    return np.array(chosen, int)


def _spread(centred: np.ndarray, mean: np.ndarray) -> float:
    """The mean squared length of a centred photo, even if the model has seen only one."""
    return max(1 - float(mean @ mean), (centred**2).sum(1).mean() / 2, 1e-12)


def _logistic_weights(kernel: np.ndarray, before: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Solves weights = answers - sigmoid(before + kernel weights) by Newton's method."""
    weights = np.zeros(len(answers))
    for _ in range(_MAX_STEPS):
        chances = scipy.special.expit(before + kernel @ weights)
        jacobian = np.eye(len(answers)) + (chances * (1 - chances))[:, None] * kernel
        step = np.linalg.solve(jacobian, answers - chances - weights)
        length = np.abs(kernel @ step).max()
        weights += step / max(1, length / _LONGEST_STEP)
        if length < _TOLERANCE:
            break
    return weights


def _least_push(kernel: np.ndarray, sides: np.ndarray, lacking: np.ndarray) -> np.ndarray:
    """The dual of the shortest direction that moves each photo by what it lacks, or further."""
    slack = _SLACK * max(kernel.diagonal().mean(), 1) * np.eye(len(sides))
    root = np.linalg.cholesky(kernel * np.outer(sides, sides) + slack)
    target = scipy.linalg.solve_triangular(root, lacking, lower=True)
    return sides * scipy.optimize.nnls(root.T, target, maxiter=100 * len(sides))[0]
