"""Trains concepts with DASVM, whose classifiers rest on the target's photos as well."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from weblearn_jax import mil
from weblearn_jax.baselines.adaptation.dasvm import DASVMHyper, dasvm
from weblearn_jax.baselines.adaptation.rounds import RoundsInfo
from weblearn_jax.core import float64, kernels, qp
from weblearn_jax.core.errors import InputError
from weblearn_jax.mil.recipes import Draw, common_shape, published_draw

_MAX_TARGET = 512  # Each photo is a row of every round's SVM.


def train_with_target(
    photos: mil.Photos,
    concepts: Sequence[mil.Concept],
    method: mil.Method,
    recipe: mil.Recipe | None,
    target: np.ndarray,
    on_trained: Callable[[], Any],
) -> tuple[mil.ConceptModel, list[mil.Outcome]]:
    """`mil.train_concepts` with the target's photos in every draw, as rows -1, -2 and so on."""
    target = target[np.linspace(0, len(target) - 1, min(len(target), _MAX_TARGET)).astype(int)]
    target_rows = np.arange(-len(target), 0)

    def features(rows: np.ndarray) -> np.ndarray:
        found = np.empty((len(rows), target.shape[1]), np.float32)
        found[rows < 0] = target[rows[rows < 0]]
        if (rows >= 0).any():
            found[rows >= 0] = photos.features(rows[rows >= 0])
        return found

    def extend(draw: Draw) -> Draw:
        return draw._replace(negatives=np.append(draw.negatives, target_rows))

    both = photos._replace(features=features)
    if recipe is None:
        draws = [extend(published_draw(concept, False)) for concept in concepts]
        return _as_published(both, concepts, draws, method.published, len(target), on_trained)

    class Extended(mil.Recipe):
        def draws(self, concept: mil.Concept, bagged: bool) -> list[Draw]:
            return [extend(draw) for draw in super().draws(concept, bagged)]

    balanced = method._replace(fit=functools.partial(_balanced, len(target)), adapts=False)
    return mil.train_concepts(both, concepts, balanced, Extended(*recipe), None, on_trained)


@float64.entry_point
def _balanced(
    target_rows: int, problem: mil.Problem, hyper: DASVMHyper
) -> tuple[mil.Model, RoundsInfo]:
    """DASVM with the true negatives weighing 1 in all; the recipe counted the target among them."""
    negative = problem.labels < 0
    weights = jnp.where(negative, 1 / (negative.sum() - target_rows), problem.weights)
    return dasvm(problem._replace(weights=weights), hyper, target_rows=target_rows)


def _as_published(
    photos: mil.Photos,
    concepts: Sequence[mil.Concept],
    draws: list[Draw],
    hyper: DASVMHyper,
    target_rows: int,
    on_trained: Callable[[], Any],
) -> tuple[mil.ConceptModel, list[mil.Outcome]]:
    """One draw a word at one setting, with the decision values left as they are."""
    rows = np.unique(np.concatenate([draw.rows for draw in draws]))
    support = photos.features(rows)
    bandwidth = kernels.default_bandwidth(support[rows >= 0]) / np.sqrt(2)
    coefficients = np.zeros((len(rows), len(draws)), np.float32)
    bias, shape = np.zeros(len(draws), np.float32), common_shape(draws)
    for word, (concept, draw) in enumerate(zip(concepts, draws, strict=True)):
        places = np.searchsorted(rows, draw.rows)
        positives, rest = np.split(support[places], [len(draw.positives)])
        problem = mil.problem(positives, rest, None, 1, bandwidth, shape=shape)
        model, info = dasvm(problem, hyper, target_rows=target_rows)
        if not info.converged:
            raise InputError(
                f"DASVM did not converge for {concept.word!r}: a residual is {info.residual:.1e}, "
                f"above {qp.ACCEPTED_RESIDUAL:g}. Leave the word out, or try another method."
            )
        coefficients[places, word], bias[word] = model.coefficients[: len(places)], model.bias
        on_trained()

    linear = np.zeros((support.shape[1], len(draws)), np.float32)
    whole = mil.ConceptModel(support, coefficients, np.asarray(bandwidth, np.float32), linear, bias)
    settings = {name: float(value) for name, value in hyper._asdict().items()}  # type: ignore[arg-type]
    return whole.select(range(len(draws))), [mil.Outcome(settings, None) for _ in draws]
