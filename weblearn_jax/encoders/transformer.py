"""The transformer layer that the image and the text encoder share."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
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
        branches = {"attention": functools.partial(self._attention, mask=mask), "mlp": self._mlp}
        for name, branch in branches.items():
            norm = nn.LayerNorm(self.epsilon, use_fast_variance=False, name=f"{name}_norm")
            if self.norm_first:
                tokens = tokens + branch(norm(tokens))
            else:
                tokens = norm(tokens + branch(tokens))
        return tokens

    def _attention(self, tokens: Tokens, mask: Mask | None) -> Tokens:
        # Written out with heads before length: on a CPU that is faster than JAX's own attention.
        batch, length, width = tokens.shape
        projected = self._dense("qkv", 3 * width, tokens).reshape(batch, length, 3, self.heads, -1)
        query, key, value = projected.transpose(2, 0, 3, 1, 4)
        query = query / math.sqrt(width // self.heads)
        logits = jnp.einsum("bhqd,bhkd->bhqk", query, key, preferred_element_type=jnp.float32)
        if mask is not None:
            logits = jnp.where(mask[:, None], logits, -jnp.inf)
        mixed = jax.nn.softmax(logits).astype(self.dtype) @ value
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
        return nn.Dense(width, dtype=self.dtype, name=name)(rows).reshape(*tokens.shape[:-1], width)


@functools.partial(jax.jit, static_argnums=0)
def apply(module: nn.Module, params: Params, *inputs: Any) -> Array:
    """Runs a module, compiled."""
    return jnp.asarray(module.apply({"params": params}, *inputs))


def apply_layers(
    layer: Layer, params: Sequence[Params], tokens: Tokens, mask: Mask | None = None
) -> Tokens:
    """Runs a stack. One layer is compiled, and unlike in a scan no weights are copied."""
    for layer_params in params:
        tokens = apply(layer, layer_params, tokens, mask)
    return tokens
