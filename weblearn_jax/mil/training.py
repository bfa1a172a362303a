"""Trains many concepts in one sweep, and judges the settings on held-out captions."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from weblearn_jax.core import kernels, qp, sweep
from weblearn_jax.core.errors import InputError
from weblearn_jax.mil.held_out import held_out_curve
from weblearn_jax.mil.predict import ConceptModel, Model
from weblearn_jax.mil.recipes import (
    Concept,
    Draw,
    Method,
    Photos,
    Recipe,
    common_shape,
    published_draw,
)
from weblearn_jax.mil.text import term_frequencies

_BANDWIDTH_SAMPLE = 1024


class Outcome(NamedTuple):
    """What training found for one word."""

    settings: dict[str, float]  # The best.
    held_out_ap: float | None  # Against captions; None under the paper's protocol.


class _Classifier(NamedTuple):
    rows: np.ndarray  # May repeat.
    coefficients: np.ndarray
    bias: float


def train_concepts(
    photos: Photos,
    concepts: Sequence[Concept],
    method: Method,
    recipe: Recipe | None,
    target: np.ndarray | None = None,
    on_trained: Callable[[], Any] = lambda: None,
) -> tuple[ConceptModel, list[Outcome]]:
    """A classifier for each concept.

    Args:
        photos: Features and words, read only for the rows in use.
        concepts: Each needs at least five relevant and five irrelevant photos.
        method: The learner.
        recipe: None follows the paper's protocol: one draw at the published setting.
        target: Unit features of the photos to adapt to.
        on_trained: Called after each concept.

    Raises:
        InputError: If a problem is not solved to `qp.ACCEPTED_RESIDUAL`.
    """
    if recipe:
        recipe = recipe.within(method.most_of_a_class)
        draws, grid = [recipe.draws(concept, method.bagged) for concept in concepts], method.grid
    else:
        draws = [[published_draw(concept, method.bagged)] for concept in concepts]
        grid = sweep.grid(method.published)
    all_draws = list(itertools.chain(*draws))
    shape = common_shape(all_draws)
    # One bandwidth for all words lets them share a kernel matrix at prediction.
    sample = np.concatenate([concepts[0].irrelevant[:_BANDWIDTH_SAMPLE], concepts[0].relevant[:5]])
    bandwidth = kernels.default_bandwidth(photos.features(sample)) / np.sqrt(2)

    def build(draw: Draw) -> Any:
        count, features = len(draw.positives), photos.features(draw.rows)
        text = None
        if method.text != "none":
            rows = draw.rows if method.text == "all" else draw.positives
            text = term_frequencies([photos.words(row) for row in rows])
        classes = np.repeat(
            [len(draw.bag_sizes), len(draw.negatives)], [count, len(draw.negatives)]
        )
        return method.build(
            features[:count],
            features[count:],
            None if text is None else text[:count],
            draw.bag_sizes,
            bandwidth,
            target,
            negative_text=text[count:] if text is not None and method.text == "all" else None,
            weights=1 / classes if recipe else None,
            shape=shape,
        )

    solved = sweep.over(method.fit, map(build, all_draws), grid)
    classifiers, outcomes = [], []
    for concept, own in zip(concepts, draws, strict=True):
        models = [_converged(concept, grid, *next(solved)) for _ in own]
        if recipe:
            classifier, outcome = _blend(photos, concept, own, models, grid, recipe)
        else:
            classifier, outcome = (
                _average(own, models, np.array([0])),
                Outcome(_setting(grid, 0), None),
            )
        classifiers.append(classifier)
        outcomes.append(outcome)
        on_trained()
    linear = isinstance(models[0].kernel, kernels.Linear)
    return _assemble(photos, classifiers, bandwidth, linear), outcomes


def _setting(grid: Any, index: int) -> dict[str, float]:
    return {name: float(value) for name, value in sweep.pick(grid, index)._asdict().items()}


def _converged(concept: Concept, grid: Any, models: Model, infos: Any) -> Model:
    if not infos.converged.all():
        failed = int(np.argmin(infos.converged))
        raise InputError(
            f"The solver did not converge for {concept.word!r} at {_setting(grid, failed)}: its "
            f"residual is {infos.residual[failed]:.1e}, above {qp.ACCEPTED_RESIDUAL:g}. "
            "Leave the word out, or try another method."
        )
    return models


def _blend(
    photos: Photos,
    concept: Concept,
    draws: list[Draw],
    models: list[Model],
    grid: Any,
    recipe: Recipe,
) -> tuple[_Classifier, Outcome]:
    """The mean of the folds' classifiers at the best settings, on a scale that words share."""
    hits, misses = [], []
    for draw, model in zip(draws, models, strict=True):
        values = _quick_decision(photos, model, np.append(draw.held_positives, draw.held_negatives))
        hits.append(values[:, : len(draw.held_positives)])
        misses.append(values[:, len(draw.held_positives) :])
    values = np.concatenate(hits + misses, axis=1)
    relevant = np.arange(values.shape[1]) < sum(fold.shape[1] for fold in hits)

    precisions = held_out_curve(values, relevant, concept.share).average_precision
    best = np.argsort(-precisions, kind="stable")[: recipe.blend]
    blended = values[best].mean(0)
    curve = held_out_curve(blended[None], relevant, concept.share)
    # Scaled by the spread of the irrelevant photos, scores compare across words.
    spread = max(float(blended[~relevant].std()), 1e-6)
    rows, coefficients, bias = _average(draws, models, best)
    classifier = _Classifier(rows, coefficients / spread, (bias - curve.threshold[0]) / spread)
    return classifier, Outcome(_setting(grid, best[0]), float(curve.average_precision[0]))


def _quick_decision(photos: Photos, models: Model, rows: np.ndarray) -> np.ndarray:
    """`decision` for a sweep's models in float32, which is enough to rank them."""
    filled = np.resize(rows, -(-len(rows) // 256) * 256)  # Few shapes, few compilations.
    kernel, points = sweep.pick((models.kernel, models.points), 0)
    values = kernels.expansion(kernel, photos.features(filled), points, models.coefficients.T)
    return (np.asarray(values)[: len(rows)] + models.bias).T


def _average(draws: list[Draw], models: list[Model], settings: np.ndarray) -> _Classifier:
    coefficients = [
        np.asarray(model.coefficients)[settings, : len(draw.rows)].mean(0) / len(draws)
        for draw, model in zip(draws, models, strict=True)
    ]
    bias = np.mean([np.asarray(model.bias)[settings] for model in models])
    rows = np.concatenate([draw.rows for draw in draws])
    return _Classifier(rows, np.concatenate(coefficients), float(bias))


def _assemble(
    photos: Photos, classifiers: list[_Classifier], bandwidth: float, linear: bool
) -> ConceptModel:
    used = np.unique(np.concatenate([c.rows[c.coefficients != 0] for c in classifiers]))
    coefficients = np.zeros((len(used), len(classifiers)), np.float32)
    for column, (rows, values, _) in zip(coefficients.T, classifiers, strict=True):
        column[:] = np.bincount(
            np.searchsorted(used, rows[values != 0]), values[values != 0], len(used)
        )
    support = photos.features(used)
    weights = np.zeros((support.shape[1], len(classifiers)), np.float32)
    if linear:  # The expansion collapses to one vector a word.
        weights = (support.T.astype(float) @ coefficients).astype(np.float32)
        support, coefficients = support[:0], coefficients[:0]
    return ConceptModel(
        support=support,
        coefficients=coefficients,
        bandwidth=np.asarray(bandwidth, np.float32),
        weights=weights,
        bias=np.array([classifier.bias for classifier in classifiers], np.float32),
    )
