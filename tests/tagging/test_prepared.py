"""The host's shortcut gives the classifier's own scores, whichever stages it has."""

import jax
import numpy as np
import pytest
from scipy.special import expit
from sklearn.preprocessing import normalize

from weblearn_jax.tagging import Classifier, prepared


@pytest.mark.parametrize("stage", ["linear", "damped", "neighbours"])
def test_it_agrees_with_the_classifier(stage):
    random = np.random.default_rng(0)

    def draw(*shape):
        return random.normal(size=shape).astype(np.float32)

    model = Classifier(draw(16, 4), draw(5, 4), draw(4), 1 + draw(5) ** 2, draw(5))
    model = model.with_corrections({3: (draw(16), 0.5, 0.8), 1: (draw(16), -1, 1.2)})
    if stage != "damped":
        model = model._replace(text_directions=draw(5, 16), learned_shares=expit(draw(5)))
    if stage != "linear":
        model = model._replace(emphasis=draw(4))
    if stage == "neighbours":
        words = np.stack([random.permutation([-1, -1, 0, 1, 2, 3, 4])[:3] for _ in range(80)])
        sample = {"sample_features": normalize(draw(80, 16)), "sample_words": words}
        model = model._replace(correction=np.float32(0.8), **sample)
    features = normalize(draw(70, 16))
    expected = np.asarray(jax.jit(Classifier.scores)(model, features))[:, [3, 0, 1]]
    chosen = model.select([3, 0, 1])
    found = prepared.log_odds(chosen, prepared.prepare(model, features))
    np.testing.assert_allclose(expit(found), expected, atol=2e-5)
    if stage == "linear":
        scanned = jax.jit(lambda m: m.from_products(features @ m.directions().T))(chosen)
        np.testing.assert_allclose(scanned, expected, atol=2e-5)
