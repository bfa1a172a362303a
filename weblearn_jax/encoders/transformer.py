"""The transformer layer that the image and the text encoder share."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

Params = dict[str, Any]
Tokens = Float[Array, "batch length width"]
Mask = Bool[Array, "batch length length"]


class Layer(nn.Module):
    """Self-attention and an MLP, each on a residual branch."""

    heads: int
    hidden: int
    epsilon: float
    norm_first: bool  # DINOv2 normalises each branch's input; BERT normalises each sum.
    gated: bool = False  # SwiGLU in place of GELU.
    dtype: Any = jnp.float32  # Of the products. Norms, softmax and the sums stay in float32.

    @nn.compact
    def __call__(self, tokens: Tokens, mask: Mask | None = None) -> Tokens:
        attention_norm, mlp_norm = (
            nn.LayerNorm(self.epsilon, use_fast_variance=False, name=name)
            for name in ("attention_norm", "mlp_norm")
        )
        if self.norm_first:
            tokens = tokens + self._attention(attention_norm(tokens), mask)
            return tokens + self._mlp(mlp_norm(tokens))
        tokens = attention_norm(tokens + self._attention(tokens, mask))
        return mlp_norm(tokens + self._mlp(tokens))

    def _attention(self, tokens: Tokens, mask: Mask | None) -> Tokens:
        # Written out with heads before length: on a CPU that is faster than JAX's own attention.
        batch, length, width = tokens.shape
        projected = self._dense("qkv", 3 * width, tokens).reshape(batch, length, 3, self.heads, -1)
        query, key, value = projected.transpose(2, 0, 3, 1, 4)
        query = query / math.sqrt(width // self.heads)
        logits = jnp.einsum("bhqd,bhkd->bhqk", query, key, preferred_element_type=jnp.float32)
        if mask is not None:
            logits = jnp.where(mask[:, None], logits, -jnp.inf)
        weights = jnp.exp(logits - logits.max(axis=-1, keepdims=True))
        # The softmax's division comes after the product, where there are fewer numbers to divide.
        mixed = weights.astype(self.dtype) @ value / weights.sum(axis=-1, keepdims=True)
        return self._dense("out", width, mixed.transpose(0, 2, 1, 3).reshape(tokens.shape))

    def _mlp(self, tokens: Tokens) -> Tokens:
        hidden = self._dense("up", self.hidden, tokens)
        if self.gated:
            gate, hidden = jnp.split(hidden, 2, axis=-1)
            hidden = nn.silu(gate) * hidden
        else:
            # The exact GELU. JAX's goes through erfc, which costs more than erf.
            hidden = 0.5 * hidden * (1 + jax.lax.erf(hidden / math.sqrt(2)))
        return self._dense("down", tokens.shape[-1], hidden)

    def _dense(self, name: str, width: int, tokens: Tokens) -> Tokens:
        rows = tokens.reshape(-1, tokens.shape[-1])
        # The kernel keeps PyTorch's layout, outputs first, which a CPU reads faster.
        dense = nn.Einsum((width, rows.shape[1]), "ni,oi->no", dtype=self.dtype, name=name)
        return dense(rows).reshape(*tokens.shape[:-1], width)


@functools.partial(jax.jit, static_argnums=0)
def apply(module: nn.Module, params: Params, *inputs: Any) -> Array:
    """Runs a module, compiled."""
    return jnp.asarray(module.apply({"params": params}, *inputs))


def apply_layers(
    layer: Layer, params: Sequence[Params], tokens: Tokens, mask: Mask | None = None
) -> Tokens:
    """Runs a stack. One layer is compiled, and unlike in a scan no weights are copied."""
    _keep_freed_memory()
    for layer_params in params:
        tokens = apply(layer, layer_params, tokens, mask)
    return tokens


@functools.cache
def _keep_freed_memory() -> None:
    """Stops glibc from returning each layer's scratch memory, to be faulted in again by the next.

    It sets that threshold from the largest block, up to 32 MiB, that it has seen freed.
    """
    np.empty(31 << 20, np.uint8)
