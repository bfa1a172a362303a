"""Neural Image Caption (Vinyals, Toshev, Bengio and Erhan, CVPR 2015), used as a tagger.

An LSTM reads the mapped photo, then a start token, then the caption, and predicts each next word.
As in the OCL paper, the model kept is the image map as W and the word embeddings as U.

Nothing in the published network trains the product x W U', and it tags at little above chance. So
by default the mapped photo is also added to the LSTM's output, and U decodes that sum: x W U' is
then the photo's own share of each logit. `shortcut=False` gives the published network.
"""

from typing import Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Float, Int

from weblearn_jax.baselines.words import gradient
from weblearn_jax.baselines.words.interface import Learner, Setup
from weblearn_jax.core.types import Batch, LinearModel

_RANK, _STEPS = 64, 240


class Hyper(NamedTuple):
    learning_rate: ArrayLike = 0.02


class Captioner(nn.Module):
    """Token `num_words` starts a caption when it is read, and ends one when it is predicted."""

    num_words: int
    rank: int
    shortcut: bool = True

    @nn.compact
    def __call__(
        self, features: Float[Array, "n d"], words: Int[Array, "n k"]
    ) -> Float[Array, "n k+1 m+1"]:
        """The logits of each word of the caption, and of its end, given the words before."""
        embed = nn.Embed(self.num_words + 1, self.rank, name="words")
        photo = nn.Dense(self.rank, use_bias=False, name="image_map")(features)[:, None]
        tokens = jnp.pad(words, ((0, 0), (1, 0)), constant_values=self.num_words)
        inputs = jnp.concatenate([photo, embed(jnp.maximum(tokens, 0))], axis=1)
        cell = nn.OptimizedLSTMCell(
            self.rank, recurrent_kernel_init=nn.initializers.lecun_normal(), name="lstm"
        )
        outputs = jnp.asarray(nn.RNN(cell)(inputs))[:, 1:]
        if not self.shortcut:
            return nn.Dense(self.num_words + 1, name="decoder")(outputs)
        bias = self.param("bias", nn.initializers.zeros, (self.num_words + 1,))
        return embed.attend(outputs + photo) + bias


def learner(
    setup: Setup, optimiser: optax.GradientTransformation = gradient.ADAM, *, shortcut: bool = True
) -> Learner:
    captioner = Captioner(setup.num_words, setup.rank or _RANK, shortcut)

    def start(key: Array) -> Any:
        return captioner.init(key, jnp.zeros((1, setup.num_features)), jnp.zeros((1, 1), jnp.int32))

    def losses(variables: Any, hyper: Hyper, key: Array, batch: Batch) -> Float[Array, "n"]:
        return surprise(jnp.asarray(captioner.apply(variables, *batch)), batch.words)

    def model(variables: Any) -> LinearModel:
        layers = variables["params"]
        return LinearModel(layers["image_map"]["kernel"], layers["words"]["embedding"][:-1])

    objective = gradient.Objective(start, losses, model)
    made = gradient.learner(setup, objective, Hyper(), optimiser, steps=_STEPS)
    return made._replace(reads_captions=True)


def surprise(logits: Float[Array, "n k+1 m+1"], words: Int[Array, "n k"]) -> Float[Array, "n"]:
    """The negative log-likelihood of each caption, with its end."""
    end = logits.shape[2] - 1
    targets = jnp.pad(jnp.where(words >= 0, words, end), ((0, 0), (0, 1)), constant_values=end)
    counted = jnp.arange(targets.shape[1]) <= (words >= 0).sum(1, keepdims=True)
    return optax.softmax_cross_entropy_with_integer_labels(logits, targets).sum(1, where=counted)
