"""Precision and recall from a held-out sample in which relevant photos are over-represented."""

from typing import NamedTuple

import numpy as np


class Curve(NamedTuple):
    average_precision: np.ndarray
    threshold: np.ndarray  # Where F1 peaks.


def held_out_curve(values: np.ndarray, relevant: np.ndarray, share: float) -> Curve:
    """Precision and recall for each row of values, had the classes their share of the source."""
    order = np.argsort(-values, axis=1, kind="stable")
    ranked, hits = np.take_along_axis(values, order, 1), relevant[order]
    found = share * hits.cumsum(1) / relevant.sum()
    shown = found + (1 - share) * (~hits).cumsum(1) / (~relevant).sum()
    # Tied photos share the precision after the last of them, so a constant earns only chance.
    last = np.stack([np.searchsorted(-row, -row, side="right") - 1 for row in ranked])
    found, shown = (np.take_along_axis(x, last, 1) for x in (found, shown))
    cut = np.take_along_axis(last, np.argmax(found / (shown + share), axis=1)[:, None], 1)
    around = np.take_along_axis(ranked, np.minimum(cut + np.arange(2), len(relevant) - 1), 1)
    return Curve((found / shown * hits).sum(1) / relevant.sum(), around.mean(1))
