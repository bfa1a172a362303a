"""Noticing classifiers whose scores all fall on one side of their threshold."""

import logging
from collections.abc import Sequence

import jax
import numpy as np

from weblearn_jax import mil
from weblearn_jax.core.types import Predictor

_OF_EACH_CLASS = 128

_log = logging.getLogger(__name__)


def warn_if_one_sided(
    predictor: Predictor, photos: mil.Photos, concepts: Sequence[mil.Concept]
) -> None:
    """The paper's fixed settings can rank well and still put 0 beyond every score."""
    on_device = jax.device_put(predictor)
    for column, concept in enumerate(concepts):
        classes = concept.relevant, concept.irrelevant
        rows = np.concatenate([np.resize(rows, _OF_EACH_CLASS) for rows in classes])
        scores = np.asarray(on_device.scores(photos.features(rows)))[:, column]  # type: ignore[arg-type]
        if scores.max() <= 0 or scores.min() > 0:
            _log.warning(
                "Every score for %r has one sign, so `tag` will give it to %s. `search` and "
                "`evaluate` only rank, and still work. Without --paper a threshold is fitted.",
                concept.word,
                "every photo" if scores.min() > 0 else "no photo",
            )
