"""Planted photos with enough noise that no method ranks them perfectly."""

import numpy as np

from tests import stores


def draw(count, seed=0):
    items, features = stores.draw(count, seed)
    return items, features + np.random.default_rng([seed, 1]).normal(0, 0.4, features.shape)
