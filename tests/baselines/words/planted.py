"""A small problem whose words really depend on the features."""

import numpy as np

from weblearn_jax import sweep
from weblearn_jax.baselines import words

PHOTOS, FEATURES, WORDS = 90, 8, 6


def photos():
    """Features of unit length, padded word ids and dense labels. The first photo has no words."""
    random = np.random.default_rng(0)
    features = random.normal(size=(PHOTOS, FEATURES))
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    scores = features @ random.normal(size=(FEATURES, WORDS))
    present = scores + 0.3 * random.normal(size=scores.shape) > 0.6
    present[0] = False
    return features, np.where(present, np.arange(WORDS), -1), present.astype(float)


def setup(**choices):
    """Three batches by default, the last of them short."""
    return words.from_arrays(*photos()[:2], num_words=WORDS, **{"batch_size": 32} | choices)


def swept(setup, learner, **axes):
    """Yields each setting of a grid with its model."""
    grid = sweep.grid(learner.hyper, **axes)
    models = sweep.run(words.fit_function(setup, learner), grid)
    for index in range(len(grid[0])):
        yield sweep.pick(grid, index), sweep.pick(models, index)
