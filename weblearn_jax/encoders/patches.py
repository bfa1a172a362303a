"""The first step of a vision transformer."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from weblearn_jax.encoders.image_model import ImageModel
from weblearn_jax.encoders.transformer import Dense, Params, Tokens, weights_of
from weblearn_jax.encoders.weights import Tensors


class Patches(nn.Module):
    """Pixels to a token for each patch. Positions beyond their number come first, alone."""

    patch: int
    mean: tuple[float, ...]
    deviation: tuple[float, ...]

    @nn.compact
    def __call__(self, squares: UInt8[Array, "batch side side 3"]) -> Tokens:
        batch, grid = len(squares), squares.shape[1] // self.patch
        squares = squares[:, : grid * self.patch, : grid * self.patch]
        pixels = (squares / 255 - jnp.array(self.mean)) / jnp.array(self.deviation)
        patches = pixels.reshape(batch, grid, self.patch, grid, -1).swapaxes(2, 3)
        tokens = Dense(name="project")(patches.reshape(batch, grid**2, -1))
        positions = weights_of(self)["positions"]
        return jnp.pad(tokens, ((0, 0), (len(positions) - grid**2, 0), (0, 0))) + positions


def embedding(
    model: ImageModel,
    tensors: Tensors,
    convolution: str,
    positions: Float[np.ndarray, "tokens width"],
) -> tuple[Patches, Params]:
    """The module and its weights, given the name of the convolution that they come from."""
    kernel = tensors[f"{convolution}.weight"].transpose(0, 2, 3, 1)
    project = {"kernel": kernel.reshape(len(kernel), -1), "bias": tensors[f"{convolution}.bias"]}
    mean, deviation = tuple(model.preprocessing.mean), tuple(model.preprocessing.deviation)
    return Patches(kernel.shape[1], mean, deviation), {"project": project, "positions": positions}
