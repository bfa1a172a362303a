"""DINOv2 (Oquab et al., 2023): an encoder of photos alone."""

import math

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from weblearn_jax.encoders import patches
from weblearn_jax.encoders.image_model import ImageModel
from weblearn_jax.encoders.transformer import Layer, Params, Stack, Tokens, norm
from weblearn_jax.encoders.weights import Tensors


class Pool(nn.Module):
    """Tokens to features: after the final norm, the class token beside the mean patch token."""

    epsilon: float

    @nn.compact
    def __call__(self, tokens: Tokens) -> Float[Array, "batch features"]:
        tokens = norm(self.epsilon, "norm")(tokens)
        return jnp.concatenate([tokens[:, 0], tokens[:, 1:].mean(axis=1)], axis=1)


def image_stack(model: ImageModel) -> Stack:
    """The modules from pixels to features, with their weights."""
    config, tensors = model.config, model.tensors()
    epsilon, gated = config["layer_norm_eps"], config.get("use_swiglu_ffn", False)
    activation = "swiglu" if gated else config.get("hidden_act", "gelu")
    layer = Layer(config["num_attention_heads"], epsilon, activation)
    positions = _positions(tensors, model.preprocessing.side // config["patch_size"])
    return [
        patches.embedding(model, tensors, "embeddings.patch_embeddings.projection", positions),
        *((layer, _layer_params(tensors, i, gated)) for i in range(config["num_hidden_layers"])),
        (Pool(epsilon), {"norm": tensors.norm("layernorm")}),
    ]


def _positions(tensors: Tensors, grid: int) -> Float[np.ndarray, "tokens width"]:
    """The class token at its position, then the trained positions resized to this grid."""
    trained = tensors["embeddings.position_embeddings"][0]
    side = math.isqrt(len(trained) - 1)
    resize = _bicubic_matrix(side, grid)
    resized = resize @ (resize @ trained[1:].reshape(side, -1)).reshape(grid, side, -1)
    first = trained[:1] + tensors["embeddings.cls_token"][0]
    return np.concatenate([first, resized.reshape(grid**2, -1)])


def _bicubic_matrix(old: int, new: int) -> Float[np.ndarray, "new old"]:
    """PyTorch's resize: a = -0.75, edges repeated, no antialiasing. JAX's differs in all three."""
    a = -0.75
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    x = np.abs(taps - centres)
    weights = np.where(x <= 1, ((a + 2) * x - a - 3) * x**2 + 1, a * (((x - 5) * x + 8) * x - 4))
    matrix = np.zeros((new, old), np.float32)
    np.add.at(matrix, (np.arange(new)[:, None], taps.clip(0, old - 1)), weights)
    return matrix


def _layer_params(tensors: Tensors, index: int, gated: bool) -> Params:
    """One layer's weights, with each LayerScale folded into the product before it."""
    layer = f"encoder.layer.{index}"
    up, down = ("weights_in", "weights_out") if gated else ("fc1", "fc2")
    scales = [tensors[f"{layer}.layer_scale{branch}.lambda1"] for branch in (1, 2)]
    attention = [f"{layer}.attention.attention.{x}" for x in ("query", "key", "value")]
    return {
        "attention_norm": tensors.norm(f"{layer}.norm1"),
        "qkv": tensors.dense(attention),
        "out": tensors.dense([f"{layer}.attention.output.dense"], scales[0]),
        "mlp_norm": tensors.norm(f"{layer}.norm2"),
        "up": tensors.dense([f"{layer}.mlp.{up}"]),
        "down": tensors.dense([f"{layer}.mlp.{down}"], scales[1]),
    }
