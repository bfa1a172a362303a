"""Both towers, against transformers. Where that is not installed, its saved answers stand in."""

from pathlib import Path

import jax.numpy as jnp
import numpy as np
import PIL.Image
import pytest
from sklearn.preprocessing import normalize

from tests.tiny_encoders import write_siglip
from tests.tiny_media import random_pixels
from weblearn_jax import InputError
from weblearn_jax.encoders import DEFAULT_ENCODER
from weblearn_jax.encoders.image_encoder import ImageEncoder
from weblearn_jax.encoders.image_model import ImageModel, encoder_spec, has_text_tower
from weblearn_jax.encoders.siglip import TextEncoder

ANSWERS = Path(__file__).parents[1] / "fixtures" / "tiny_siglip_by_transformers.npz"
PHOTOS = [PIL.Image.fromarray(random_pixels(seed, 28, 28)) for seed in range(3)]
TEXTS = ["dog", "A Dog on the beach", "", "犬", "x" * 63, *"abcdef"]


def by_transformers(name, photos, ids):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    pixels = transformers.AutoImageProcessor.from_pretrained(name)(photos, return_tensors="pt")
    with torch.no_grad():
        found = transformers.AutoModel.from_pretrained(name)(torch.tensor(ids), **pixels)
    return {"photos": found.image_embeds.numpy(), "texts": found.text_embeds.numpy()}


def byte_ids():
    rows = [[byte + 2 for byte in text.lower().encode()] + [1] for text in TEXTS]
    return [row + [0] * (64 - len(row)) for row in rows]


def by_us(name, photos, texts, dtype=None):
    model = ImageModel(name)
    features = ImageEncoder(model, dtype).features(map(model.preprocessing.square, photos))
    vectors = TextEncoder(model, dtype).encode(texts)
    return {"photos": normalize(np.concatenate(list(features))), "texts": vectors}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_siglip(tmp_path_factory.mktemp("siglip"))


@pytest.mark.parametrize(
    ("files", "dtype"), [(1, jnp.float32), (3, jnp.float32), (1, jnp.bfloat16)]
)
def test_both_towers_match_transformers(tmp_path, files, dtype):
    ours = by_us(write_siglip(tmp_path, files=files), PHOTOS, TEXTS, dtype)
    for name, expected in np.load(ANSWERS).items():
        np.testing.assert_allclose(
            ours[name], expected, atol=1e-5 if dtype == jnp.float32 else 0.02
        )


def test_the_saved_answers_are_those_of_transformers(folder):
    for name, found in by_transformers(folder, PHOTOS, byte_ids()).items():
        np.testing.assert_allclose(np.load(ANSWERS)[name], found, atol=1e-5)


def test_the_default_model_matches_transformers(real_data):
    tokenizer = pytest.importorskip("transformers").AutoTokenizer.from_pretrained(DEFAULT_ENCODER)
    photo = PIL.Image.open(min((real_data / "photos-sample" / "images").iterdir()))
    photos, texts = (
        [photo, photo.resize((640, 427))],
        ["this is a photo of dog.", "ein pferd", "犬"],
    )
    ids = tokenizer(texts, padding="max_length", max_length=64).input_ids
    ours = by_us(None, photos, texts)
    for name, expected in by_transformers(DEFAULT_ENCODER, photos, ids).items():
        assert (ours[name] * expected).sum(1).min() > 0.999


def test_a_text_past_the_limit_is_refused_or_cut(folder):
    encoder = TextEncoder(ImageModel(folder), jnp.float32)
    with pytest.raises(InputError, match=r"has 65 tokens, and .* reads at most 64"):
        encoder.encode(["x" * 64])
    cut = encoder.encode(["x" * 500], cut=True)
    np.testing.assert_allclose(cut[0], np.load(ANSWERS)["texts"][4], atol=1e-5)


@pytest.mark.parametrize("name", ["model-1.safetensors", "model.safetensors.index.json"])
def test_a_cut_download_is_named(tmp_path, name):
    path = write_siglip(tmp_path, files=2) / name
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match=f"{name} is damaged or cut short"):
        ImageModel(tmp_path)


def test_a_remembered_checksum_follows_the_file(tmp_path):
    first = encoder_spec(write_siglip(tmp_path))
    assert has_text_tower(first) and first.matches(encoder_spec(tmp_path))
    assert not first.matches(encoder_spec(write_siglip(tmp_path, seed=1)))
