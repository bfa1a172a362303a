"""Made-up problems for sMIL-PI, and a grid of 1,024 settings."""

import numpy as np

from weblearn_jax import mil, sweep

PRICES = [0.1, 1.0, 10.0, 100.0]
WIDE = sweep.grid(
    mil.DAHyper(), c1=PRICES, c2=PRICES, gamma=PRICES, c3=[1, 3, 10, 30], lam=[1e2, 1e3, 1e4, 1e5]
)


def synthetic_photos(rows, seed=0):
    """The paper's proportions, with rectified features of ten classes and 40% wrong hits."""
    random = np.random.default_rng(seed)
    hits, negatives, targets = rows // 16 * 15, rows - rows // 16, 500
    classes = random.integers(1, 10, hits + negatives + targets)
    classes[:hits] *= random.random(hits) < 0.4
    latent = 0.7 * random.normal(size=(10, 128))[classes] + random.normal(size=(len(classes), 128))
    latent[-targets:] += 0.5 * random.normal(size=128)
    mixed = latent / np.sqrt(np.arange(1, 129)) @ random.normal(size=(128, 512)) / 2.5
    features = np.maximum(mixed + random.normal(-0.3, 0.3, mixed.shape), 0).astype(np.float32)
    text = random.multinomial(8, random.dirichlet(np.full(200, 0.1), 10)[classes[:hits]])
    return features[:hits], features[hits:-targets], text, features[-targets:]


def synthetic_problem(rows, seed=0):
    *photos, target = synthetic_photos(rows, seed)
    return mil.problem(*photos, target=target)
