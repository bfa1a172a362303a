"""JPEG files to DINOv2 features, beside transformers, in one run.

    python -m benchmarks.encoder [--photos FOLDER]

Each side reads, decodes, preprocesses and embeds the same files with all cores. The sides take
turns, and each one's best round counts. Loading and compiling are timed apart.
"""

import functools
import tempfile
from pathlib import Path

import jax
import numpy as np
import PIL.Image
import torch
from absl import app, flags
from transformers import AutoImageProcessor, AutoModel

from benchmarks.measure import timed
from weblearn_jax.data.items import Media
from weblearn_jax.encoders.embedder import Embedder
from weblearn_jax.encoders.image_model import DEFAULT_ENCODER, ImageModel

_PHOTOS = flags.DEFINE_string("photos", None, "A folder of JPEGs; generated ones by default.")
_SIZE = flags.DEFINE_list("size", ["640", "480"], "Width and height of the generated JPEGs.")
_COUNT = flags.DEFINE_integer("count", 64, "Photos in a round.")
_ROUNDS = flags.DEFINE_integer("rounds", 3, "Rounds for each side.")
_ENCODER = flags.DEFINE_string("encoder", DEFAULT_ENCODER, "A DINOv2 model's name or folder.")
_PEERS = flags.DEFINE_list(
    "peers",
    ["float32:1", "float32:8", "float32:32", "bfloat16:8"],
    "Precision and batch size of each run of transformers. Cosines are to the first.",
)


def generate_jpegs(folder):
    """Noise with a photo's 1/f spectrum, so that the files cost as much to decode as photos."""
    width, height = map(int, _SIZE.value)
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) + 1 / width
    random = np.random.default_rng(0)
    for number in range(_COUNT.value):
        phases = np.exp(2j * np.pi * random.random((3, *frequency.shape)))
        channels = np.fft.irfft2(phases / frequency, (height, width))
        pixels = 128 + 50 * channels.transpose(1, 2, 0) / channels.std()
        photo = PIL.Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        photo.save(folder / f"{number}.jpg", quality=85)
    return folder


def load_ours():
    embedder = Embedder(ImageModel(_ENCODER.value))

    def embed(paths):
        files = {str(path): Media(path, path.name) for path in paths}
        return np.concatenate([block for _, block in embedder.embed(files)])

    return embed


def load_transformers(dtype, batch_size):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    processor = AutoImageProcessor.from_pretrained(_ENCODER.value)
    model = AutoModel.from_pretrained(_ENCODER.value, dtype=dtype).to(device)

    @torch.inference_mode()
    def embed(paths):
        blocks = []
        for start in range(0, len(paths), batch_size):
            photos = [PIL.Image.open(path) for path in paths[start : start + batch_size]]
            pixels = processor(photos, return_tensors="pt").pixel_values.to(device, dtype)
            tokens = model(pixels).last_hidden_state.float()
            blocks.append(torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1))
        return torch.cat(blocks).cpu().numpy()

    return embed


def compare(paths):
    loaders = {}
    for peer in _PEERS.value:
        precision, batch_size = peer.split(":")
        loaders[f"transformers, {precision}, batch {batch_size}"] = functools.partial(
            load_transformers, getattr(torch, precision), int(batch_size)
        )
    loaders["weblearn"] = load_ours

    sides, first, best, features = {}, {}, dict.fromkeys(loaders, np.inf), {}
    for name, load in loaders.items():
        loading, sides[name] = timed(load)
        first[name] = loading + timed(sides[name], paths[:1]).seconds
    for _ in range(_ROUNDS.value):
        for name, embed in sides.items():
            seconds, rows = timed(embed, paths)
            best[name] = min(best[name], seconds)
            features[name] = rows / np.linalg.norm(rows, axis=1, keepdims=True)

    reference = next(iter(features.values()))
    print(f"{len(paths)} JPEGs, {_ENCODER.value}, {jax.local_devices()[0].device_kind}\n")
    print("| pipeline | photos/s | weblearn's speed-up | load and first photo, s | least cosine |")
    print("|---|---|---|---|---|")
    for name, seconds in best.items():
        cosine = (features[name] * reference).sum(axis=1).min()
        print(
            f"| {name} | {len(paths) / seconds:.1f} | {seconds / best['weblearn']:.2f} "
            f"| {first[name]:.1f} | {cosine:.5f} |"
        )


def main(_):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(_PHOTOS.value) if _PHOTOS.value else generate_jpegs(Path(scratch))
        compare(sorted(folder.rglob("*.jpg"))[: _COUNT.value])


if __name__ == "__main__":
    app.run(main)
