"""The default encoder's image tower with random weights, for timings with no network."""

import json

import numpy as np
from safetensors.numpy import save_file

_WIDTH, _HIDDEN, _SIDE, _PATCH = 768, 3072, 224, 16


def write(folder, layers=12):
    """Writes it as a model folder, and returns that."""
    blocks = [f"encoder.layers.{number}" for number in range(layers)]
    square = [
        f"{block}.self_attn.{part}_proj" for block in blocks for part in ("q", "k", "v", "out")
    ]
    shapes = dict.fromkeys([*square, "head.attention.out_proj"], (_WIDTH, _WIDTH))
    shapes["embeddings.patch_embedding"] = _WIDTH, 3, _PATCH, _PATCH
    for block in (*blocks, "head"):
        shapes[f"{block}.mlp.fc1"], shapes[f"{block}.mlp.fc2"] = (
            (_HIDDEN, _WIDTH),
            (_WIDTH, _HIDDEN),
        )
    norms = [f"{block}.layer_norm{branch}" for block in blocks for branch in (1, 2)]
    shapes |= dict.fromkeys([*norms, "post_layernorm", "head.layernorm"], (_WIDTH,))
    random = np.random.default_rng(0)

    def draw(*shape):
        values = random.standard_normal(shape, np.float32)
        return 1 + values / 10 if len(shape) == 1 else values / np.float32(values[0].size ** 0.5)

    tensors = {
        "embeddings.position_embedding.weight": draw((_SIDE // _PATCH) ** 2, _WIDTH),
        "head.probe": draw(1, 1, _WIDTH),
        "head.attention.in_proj_weight": draw(3 * _WIDTH, _WIDTH),
        "head.attention.in_proj_bias": np.zeros(3 * _WIDTH, np.float32),
    }
    for name, shape in shapes.items():
        tensors[f"{name}.weight"], tensors[f"{name}.bias"] = draw(*shape), np.zeros(shape[0], "f4")

    folder.mkdir(parents=True)
    named = {f"vision_model.{name}": tensor for name, tensor in tensors.items()}
    save_file(named, folder / "model.safetensors")
    config = {"model_type": "siglip", "vision_config": {"num_hidden_layers": layers}}
    (folder / "config.json").write_text(json.dumps(config))
    colours = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3, "resample": 2}
    preprocessing = {"size": {"height": _SIDE, "width": _SIDE}, **colours}
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessing))
    return folder
