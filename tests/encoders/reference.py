"""Both networks in plain float64 NumPy, one input at a time, from the published weight names."""

import numpy as np
from safetensors.numpy import load_file
from scipy.special import erf, softmax


class Reference:
    def __init__(self, folder, epsilon):
        self.weights = load_file(folder / "model.safetensors")
        self.epsilon = epsilon

    def dense(self, name, x):
        weight = self.weights[f"{name}.weight"].astype(float)
        return x @ weight.reshape(len(weight), -1).T + self.weights[f"{name}.bias"]

    def norm(self, name, x):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + self.epsilon)
        return x * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def attend(self, name, x):
        parts = (np.hsplit(self.dense(f"{name}.{p}", x), 2) for p in ("query", "key", "value"))
        heads = zip(*parts, strict=True)
        return np.hstack([softmax(q @ k.T / q.shape[1] ** 0.5, axis=1) @ v for q, k, v in heads])


def gelu(x):
    return x * (1 + erf(x / 2**0.5)) / 2


def bert(folder, ids):
    net = Reference(folder, 1e-12)
    tables = {"word": ids, "position": np.arange(len(ids)), "token_type": 0}
    x = sum(net.weights[f"embeddings.{name}_embeddings.weight"][i] for name, i in tables.items())
    x = net.norm("embeddings.LayerNorm", x)
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        mixed = net.attend(f"{layer}.attention.self", x)
        x = x + net.dense(f"{layer}.attention.output.dense", mixed)
        x = net.norm(f"{layer}.attention.output.LayerNorm", x)
        hidden = gelu(net.dense(f"{layer}.intermediate.dense", x))
        x = net.norm(f"{layer}.output.LayerNorm", x + net.dense(f"{layer}.output.dense", hidden))
    return x.mean(0) / np.linalg.norm(x.mean(0))


def dinov2(folder, crop):
    """For a 28 x 28 crop, whose 4 x 4 positions are resized from 6 x 6."""
    net = Reference(folder, 1e-6)
    pixels = ((crop / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)
    corners = range(0, 28, 7)
    patches = np.array([pixels[:, i : i + 7, j : j + 7].ravel() for i in corners for j in corners])
    # Keys' cubic with a = -0.75 at 0.25 and 1.75; the other two rows mirror these.
    half = np.array([[198, 67, -9, 0, 0, 0], [-9, 67, 225, -27, 0, 0]]) / 256
    resize = np.vstack([half, half[::-1, ::-1]])
    positions = net.weights["embeddings.position_embeddings"][0]
    x = net.dense("embeddings.patch_embeddings.projection", patches)
    x = x + np.kron(resize, resize) @ positions[1:]
    x = np.vstack([net.weights["embeddings.cls_token"][0] + positions[0], x])
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        first, second = (net.weights[f"{layer}.layer_scale{i}.lambda1"] for i in (1, 2))
        mixed = net.attend(f"{layer}.attention.attention", net.norm(f"{layer}.norm1", x))
        x = x + first * net.dense(f"{layer}.attention.output.dense", mixed)
        hidden = gelu(net.dense(f"{layer}.mlp.fc1", net.norm(f"{layer}.norm2", x)))
        x = x + second * net.dense(f"{layer}.mlp.fc2", hidden)
    x = net.norm("layernorm", x)
    return np.concatenate([x[0], x[1:].mean(0)])
