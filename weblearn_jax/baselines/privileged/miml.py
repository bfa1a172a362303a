"""Multi-instance multi-label learning (Zhou and Zhang, 2006), as the sMIL-PI paper uses it.

A bag's labels are all the words in its photos' text. A MIML classifier is trained on those, its
decision values for a single photo join the visual features, and an SVM is trained on both.

Departures: the MIML learner is MIMLSVM+ (Li, Ji, Kumar, Ye and Zhou, 2009), which is an SVM for
each label on the mean kernel between bags, with the classes rescaled to weigh the same. The 2006
MIMLSVM instead describes a bag by its Hausdorff distances to medoids, which is no kernel
expansion. The decision values join as in `classeme`.
"""

from typing import Any

import numpy as np

from weblearn_jax import mil
from weblearn_jax.baselines.privileged import derived, photos

_BAG_STEP = 64  # Few shapes, few compilations.


def build(*arguments: Any, word_c: float = 1.0, **options: Any) -> derived.Problem:
    """Takes the arguments of `mil.problem`, and trains the words' SVMs at C = `word_c`."""
    single = photos.build(*arguments, **options)
    means = _bag_means(single)
    gram, live = means @ single.gram @ means.T, means.any(axis=1)
    has_word = means @ (np.asarray(photos.text_of(single)) > 0) > 0
    duals = np.zeros(has_word.shape)
    for word, present in enumerate(has_word.T):
        share = present.sum() / live.sum()
        if 0 < share < 1:
            prices = word_c / (2 * np.where(present, share, 1 - share))
            duals[:, word], _, status = photos.svm(gram, live * (2.0 * present - 1), prices)
            derived.require_solved(word, status)
    expansions: Any = means.T @ duals
    return derived.Problem(single._replace(text=None), expansions)


def _bag_means(single: photos.Problem) -> np.ndarray:
    """The matrix that averages each bag. The negatives are cut into bags like the positives'."""
    bag, negative = np.array(single.bag), np.asarray(single.labels) < 0
    size = np.bincount(bag[bag >= 0]).max()
    bag[negative] = bag.max() + 1 + np.arange(negative.sum()) // size
    members = bag == np.arange((bag.max() // _BAG_STEP + 1) * _BAG_STEP)[:, None]
    return members / np.maximum(members.sum(1, keepdims=True), 1)


METHOD = mil.Method(derived.fit, derived.GRID, derived.Hyper(), text="all", build=build)
