"""Classemes (Torresani, Szummer and Fitzgibbon, 2010), as the sMIL-PI paper uses them.

An mi-SVM is trained for each word of the text view, on bags of the photos that have the word. The
words' decision values join the visual features, and an SVM is trained on both.

Departures: a word's photos come from the concept's own training photos, in up to 12 bags of 5
against up to 68 photos without it; a word without 5 of each is left out. The decision values join
through a linear kernel added to the visual one (see `derived`), not inside the Gaussian.
"""

from typing import Any

import numpy as np

from weblearn_jax import mil
from weblearn_jax.baselines.privileged import derived, mi_svm, photos

_BAG_SIZE, _MOST_BAGS, _ROWS = 5, 12, 128


def build(*arguments: Any, word_c: float = 1.0, **options: Any) -> derived.Problem:
    """Takes the arguments of `mil.problem`, and trains the words' mi-SVMs at C = `word_c`."""
    single = photos.build(*arguments, **options)
    counts = np.asarray(photos.text_of(single))
    # One shuffle, so that a word's photos come from both classes and the result is repeatable.
    order = np.random.default_rng(0).permutation(np.count_nonzero(single.labels))
    expansions: Any = np.zeros(counts.shape)
    for word, present in enumerate(counts[order].T > 0):
        num_bags = min(present.sum() // _BAG_SIZE, _MOST_BAGS)
        hits = order[present][: num_bags * _BAG_SIZE]
        misses = order[~present][: _ROWS - _MOST_BAGS * _BAG_SIZE]
        if num_bags and len(misses) >= _BAG_SIZE:
            model, info = mi_svm.fit(_word_problem(single, hits, misses), mi_svm.Hyper(word_c))
            derived.require_solved(word, info)
            rows = np.append(hits, misses)
            expansions[rows, word] = model.coefficients[: len(rows)]
    return derived.Problem(single._replace(text=None), expansions)


def _word_problem(single: photos.Problem, hits: np.ndarray, misses: np.ndarray) -> photos.Problem:
    """One shape for every word, and no features, so that a single program serves them all."""
    counts = [len(hits), len(misses), _ROWS - len(hits) - len(misses)]
    rows, labels = np.resize(np.append(hits, misses), _ROWS), np.repeat([1.0, -1.0, 0.0], counts)
    # The classes weigh the same, and a photo weighs 1 on average.
    weights = np.repeat([sum(counts[:2]) / (2 * count) for count in counts[:2]] + [0], counts)
    bag = np.where(labels > 0, np.arange(_ROWS) // _BAG_SIZE, -1)
    fields: Any = single.gram[np.ix_(rows, rows)], labels, weights, bag, None, None, None
    return photos.Problem(*fields)


METHOD = mil.Method(
    derived.fit, derived.GRID, derived.Hyper(), bagged=False, text="all", build=build
)
