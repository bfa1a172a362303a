import shutil

import jax.numpy as jnp
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.encoders import reference
from tests.tiny_encoders import write_dinov2
from tests.tiny_media import random_pixels, write_video
from weblearn_jax.data.items import Media
from weblearn_jax.encoders import LIGHT_ENCODER
from weblearn_jax.encoders.embedder import Embedder
from weblearn_jax.encoders.image_encoder import ImageEncoder
from weblearn_jax.encoders.image_model import ImageModel, encoder_spec
from weblearn_jax.encoders.preprocess import CentreCrop

CROPS = [random_pixels(seed, 28, 28) for seed in range(5)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_dinov2(tmp_path_factory.mktemp("dinov2"))


def encode(folder, **options):
    return np.concatenate(list(ImageEncoder(ImageModel(folder), **options).features(CROPS)))


def embed(name, paths):
    blocks = Embedder(ImageModel(name)).embed({str(p): Media(p, p.name) for p in paths})
    return np.concatenate([block.features for block in blocks])


def least_cosine(a, b):
    return ((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)).min()


def with_transformers(name, photos, **options):
    transformers = pytest.importorskip("transformers")
    pixels = transformers.AutoImageProcessor.from_pretrained(name)(
        photos, return_tensors="pt", **options
    )
    tokens = transformers.AutoModel.from_pretrained(name)(**pixels).last_hidden_state
    tokens = tokens.detach().numpy()
    return np.hstack([tokens[:, 0], tokens[:, 1:].mean(1)])


def test_matches_float64_numpy(folder):
    expected = np.array([reference.dinov2(folder, crop) for crop in CROPS])
    np.testing.assert_allclose(encode(folder, dtype=jnp.float32), expected, atol=1e-4)
    assert least_cosine(encode(folder, dtype=jnp.bfloat16), expected) > 0.999


def test_swiglu_matches_transformers(tmp_path):
    expected = with_transformers(write_dinov2(tmp_path, gated=True), CROPS, do_resize=False)
    np.testing.assert_allclose(encode(tmp_path, dtype=jnp.float32), expected, atol=1e-4)


def test_the_light_model_matches_transformers_on_jpegs(real_data, tmp_path):
    small = min((real_data / "photos-sample" / "images").iterdir())
    large = tmp_path / "large.jpg"  # Large enough to be decoded at a reduced size.
    PIL.Image.open(small).resize((2051, 1371)).save(large, quality=90)
    expected = with_transformers(LIGHT_ENCODER, [PIL.Image.open(small), PIL.Image.open(large)])
    assert least_cosine(embed(LIGHT_ENCODER, [small, large]), expected) > 0.999


@given(st.integers(8, 200), st.integers(8, 200))
def test_cropping_equals_resizing_the_whole_photo_first(height, width):
    photo = PIL.Image.fromarray(random_pixels(0, height, width))
    size = [int(32 * side / min(photo.size)) for side in photo.size]
    left, top = ((side - 28) // 2 for side in size)
    expected = np.asarray(photo.resize(size), int)[top : top + 28, left : left + 28]
    assert np.abs(CentreCrop(32, 28, [], []).square(photo) - expected).max() <= 2


def test_a_video_is_the_mean_of_every_fifth_frame(folder, tmp_path):
    frames = [random_pixels(seed) for seed in range(11)]
    expected = np.mean([reference.dinov2(folder, f[2:-2, 2:-2]) for f in frames[::5]], axis=0)
    features = embed(folder, [write_video(tmp_path / "a.mov", frames)])
    np.testing.assert_allclose(features[0], expected, atol=2e-2)


def test_an_encoder_is_known_by_its_weights_and_not_its_name(folder, tmp_path):
    spec = encoder_spec(folder)
    assert spec.matches(encoder_spec(shutil.copytree(folder, tmp_path / "copy")))
    assert not spec.matches(encoder_spec(write_dinov2(tmp_path / "other", seed=1)))
