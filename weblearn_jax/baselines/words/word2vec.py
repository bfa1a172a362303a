"""Skip-gram with negative sampling (Mikolov, Sutskever, Chen, Corrado and Dean, NIPS 2013).

A word's context is the rest of its caption. A batch shares one draw of negatives, and frequent
words are not subsampled, since stop words are gone already.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, Float

from weblearn_jax.baselines.words import gradient, training
from weblearn_jax.baselines.words.captions import Captions
from weblearn_jax.baselines.words.interface import from_arrays
from weblearn_jax.core.types import Batch, LinearModel

_STEPS, _DRAWN = 480, 64
_NOISE_POWER = 0.75


class Hyper(NamedTuple):
    learning_rate: ArrayLike = 0.02
    negatives: ArrayLike = 5.0  # For each pair of a word and its context.


def fit(
    captions: Captions,
    num_words: int,
    *,
    rank: int,
    epochs: int | None = None,
    seed: int = 0,
    hyper: Hyper = Hyper(),  # noqa: B008 (it is immutable)
    optimiser: optax.GradientTransformation = gradient.ADAM,
) -> LinearModel:
    """The words' vectors as `projection`, and their vectors as contexts as `embeddings`."""
    no_features = np.empty((len(captions.ids), 0), np.float32)
    setup = from_arrays(no_features, captions.ids, num_words=num_words, epochs=epochs, seed=seed)
    noise = setup.counts**_NOISE_POWER

    def start(key: Array) -> LinearModel:
        vectors = jax.random.uniform(key, (num_words, rank), jnp.float32, -0.5, 0.5) / rank
        return LinearModel(vectors, jnp.zeros_like(vectors))

    def losses(model: LinearModel, hyper: Hyper, key: Array, batch: Batch) -> Float[Array, "n"]:
        words, present = batch.words, batch.words >= 0
        pairs = present[:, :, None] & present[:, None, :] & ~jnp.eye(words.shape[1], dtype=bool)
        vectors = model.projection[words]
        drawn = jax.random.choice(key, num_words, (_DRAWN,), p=noise / noise.sum())
        true = jnp.einsum("nir,njr->nij", vectors, model.embeddings[words])
        false = jax.nn.softplus(vectors @ model.embeddings[drawn].T).mean(2, keepdims=True)
        return (jax.nn.softplus(-true) + hyper.negatives * false).sum((1, 2), where=pairs)

    objective = gradient.Objective(start, losses, lambda model: model)
    return training.train(setup, gradient.learner(setup, objective, hyper, optimiser, steps=_STEPS))
