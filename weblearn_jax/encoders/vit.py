"""DINOv2 (Oquab et al., 2023) in Flax, run over a stream of photos on all local devices."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from weblearn_jax.core.devices import replicated, split_rows
from weblearn_jax.data.ahead import map_ahead, usable_cores
from weblearn_jax.encoders.image_model import ImageModel
from weblearn_jax.encoders.preprocess import Crop
from weblearn_jax.encoders.transformer import Layer, Params, Tokens, apply, apply_layers
from weblearn_jax.encoders.weights import Tensors

# Photos a device takes at once. On a CPU, a small batch keeps the activations in cache.
_CPU_BATCH = 2
_ACCELERATOR_BATCH = 128


class Patches(nn.Module):
    """Pixels to tokens: the class token, then one token for each patch."""

    width: int
    patch: int
    mean: tuple[float, ...]
    deviation: tuple[float, ...]

    @nn.compact
    def __call__(self, crops: UInt8[Array, "batch side side 3"]) -> Tokens:
        batch, grid = len(crops), crops.shape[1] // self.patch
        crops = crops[:, : grid * self.patch, : grid * self.patch]
        pixels = (crops / 255 - jnp.array(self.mean)) / jnp.array(self.deviation)
        patches = pixels.reshape(batch, grid, self.patch, grid, -1).swapaxes(2, 3)
        tokens = nn.Dense(self.width, name="project")(patches.reshape(batch * grid**2, -1))
        tokens = jnp.pad(tokens.reshape(batch, grid**2, -1), ((0, 0), (1, 0), (0, 0)))
        # The first position includes the class token.
        return tokens + self.param("positions", nn.initializers.zeros, tokens.shape[1:])


class Pool(nn.Module):
    """Tokens to features: after the final norm, the class token beside the mean patch token."""

    epsilon: float

    @nn.compact
    def __call__(self, tokens: Tokens) -> Float[Array, "batch features"]:
        tokens = nn.LayerNorm(self.epsilon, use_fast_variance=False, name="norm")(tokens)
        return jnp.concatenate([tokens[:, 0], tokens[:, 1:].mean(axis=1)], axis=1)


class ImageEncoder:
    """A model's weights on every local device, each of which takes a share of a batch.

    Args:
        model: The files to load.
        dtype: Of the layers' products; float32 on a CPU and bfloat16 elsewhere by default.
    """

    def __init__(self, model: ImageModel, dtype: Any = None) -> None:
        devices = jax.local_devices()
        on_cpu = devices[0].platform == "cpu"
        dtype = dtype or (jnp.float32 if on_cpu else jnp.bfloat16)
        self._batch_size = len(devices) * (_CPU_BATCH if on_cpu else _ACCELERATOR_BATCH)
        # One batch leaves cores idle in the small steps between products; others fill those gaps.
        self._in_flight = max(2, min(usable_cores(), 16) // len(devices)) if on_cpu else 2

        config, tensors, preprocessing = model.config, model.tensors(), model.preprocessing
        patch, epsilon = config["patch_size"], config["layer_norm_eps"]
        gated = config.get("use_swiglu_ffn", False)
        layers = [
            _layer_params(tensors, i, gated, dtype) for i in range(config["num_hidden_layers"])
        ]
        hidden = len(layers[0]["up"]["bias"])
        self._patches = Patches(
            config["hidden_size"], patch, tuple(preprocessing.mean), tuple(preprocessing.deviation)
        )
        self._layer = Layer(
            config["num_attention_heads"],
            hidden,
            epsilon,
            norm_first=True,
            gated=gated,
            dtype=dtype,
        )
        self._pool = Pool(epsilon)

        params = {
            "patches": _patch_params(tensors, preprocessing.crop_side // patch),
            "layers": layers,
            "pool": {"norm": tensors.norm("layernorm")},
        }
        self._params = jax.device_put(params, replicated())

    def features(self, crops: Iterable[Crop]) -> Iterator[Float[np.ndarray, "batch features"]]:
        """The crops' features in order, a batch at a time."""
        stream = iter(crops)
        batches = iter(lambda: list(itertools.islice(stream, self._batch_size)), [])
        # The first batch goes alone, so that the threads do not all compile the same code.
        yield from map(self._encode, itertools.islice(batches, 1))
        yield from map_ahead(self._encode, batches, self._in_flight, ahead=self._in_flight)

    def _encode(self, crops: list[Crop]) -> np.ndarray:
        padded = np.stack(crops + crops[:1] * (self._batch_size - len(crops)))
        pixels = split_rows(padded)
        tokens = apply(self._patches, self._params["patches"], pixels)
        tokens = apply_layers(self._layer, self._params["layers"], tokens)
        return np.asarray(apply(self._pool, self._params["pool"], tokens))[: len(crops)]


def _patch_params(tensors: Tensors, grid: int) -> Params:
    kernel = tensors["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0)
    trained = tensors["embeddings.position_embeddings"][0]
    side = math.isqrt(len(trained) - 1)
    resize = _bicubic_matrix(side, grid)
    patches = resize @ (resize @ trained[1:].reshape(side, -1)).reshape(grid, side, -1)
    first = trained[:1] + tensors["embeddings.cls_token"][0]
    return {
        "project": {
            "kernel": kernel.reshape(-1, kernel.shape[-1]),
            "bias": tensors["embeddings.patch_embeddings.projection.bias"],
        },
        "positions": np.concatenate([first, patches.reshape(grid**2, -1)]),
    }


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


def _layer_params(tensors: Tensors, index: int, gated: bool, dtype: Any) -> Params:
    """One layer's weights, with each LayerScale folded into the product before it."""
    layer = f"encoder.layer.{index}"
    up, down = ("weights_in", "weights_out") if gated else ("fc1", "fc2")
    scales = [tensors[f"{layer}.layer_scale{branch}.lambda1"] for branch in (1, 2)]
    products = {
        "qkv": tensors.dense(
            [f"{layer}.attention.attention.{x}" for x in ("query", "key", "value")]
        ),
        "out": tensors.dense([f"{layer}.attention.output.dense"], scales[0]),
        "up": tensors.dense([f"{layer}.mlp.{up}"]),
        "down": tensors.dense([f"{layer}.mlp.{down}"], scales[1]),
    }
    return {
        **jax.tree.map(lambda array: array.astype(dtype, copy=False), products),
        "attention_norm": tensors.norm(f"{layer}.norm1"),
        "mlp_norm": tensors.norm(f"{layer}.norm2"),
    }
