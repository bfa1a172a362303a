import huggingface_hub.constants
import jax.numpy as jnp
import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from tests.encoders import reference
from tests.tiny_encoders import WIDTH, write_bert, write_dinov2
from weblearn_jax import InputError
from weblearn_jax.encoders import DEFAULT_TEXT_ENCODER
from weblearn_jax.encoders.bert import TextEncoder
from weblearn_jax.encoders.weights import Pretrained

TEXTS = ["dog", "A dog on the beach", "", "犬", "zebra " * 10, "snow " * 200, "cat"]


def load_text_encoder(name=DEFAULT_TEXT_ENCODER, dtype=np.float32):
    return TextEncoder(Pretrained(name, ["bert"]), dtype)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="module")
def encoder(folder):
    return load_text_encoder(folder)


@pytest.fixture(scope="module")
def expected(folder):
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(128)
    return np.array([reference.bert(folder, tokenizer.encode(text).ids) for text in TEXTS])


@given(st.lists(st.integers(0, len(TEXTS) - 1), max_size=8), st.sampled_from([1, 40]))
def test_packed_texts_match_each_alone_in_float64(encoder, expected, chosen, repeats):
    vectors = encoder.encode([TEXTS[index] for index in chosen * repeats])
    np.testing.assert_allclose(vectors, expected[chosen * repeats], atol=1e-5)


def test_bfloat16_changes_little(folder, expected):
    vectors = load_text_encoder(folder, jnp.bfloat16).encode(TEXTS)
    assert (vectors * expected).sum(1).min() > 0.999


def test_undecodable_text_is_still_encoded(encoder):
    assert encoder.encode(["caf\udce9"]).shape == (1, WIDTH)


def test_the_default_model_matches_transformers(real_data):
    transformers = pytest.importorskip("transformers")
    tokenizer = transformers.AutoTokenizer.from_pretrained(DEFAULT_TEXT_ENCODER)
    model = transformers.AutoModel.from_pretrained(DEFAULT_TEXT_ENCODER)
    texts = TEXTS[:4]
    outputs = [model(**tokenizer(text, return_tensors="pt")).last_hidden_state for text in texts]
    means = np.array([output[0].mean(0).detach().numpy() for output in outputs])
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    np.testing.assert_allclose(load_text_encoder().encode(texts), means, atol=1e-5)


@pytest.fixture
def offline_hub(tmp_path, monkeypatch):
    def download(*_):
        raise ConnectionError("no network")

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return tmp_path


def test_a_cached_model_needs_no_network(offline_hub, expected):
    model = offline_hub / "models--some--bert"
    write_bert(model / "snapshots" / "abc")
    (model / "refs").mkdir()
    (model / "refs" / "main").write_text("abc")
    vectors = load_text_encoder("some/bert").encode(TEXTS[:1])
    np.testing.assert_allclose(vectors, expected[:1], atol=1e-5)


def test_a_model_that_cannot_be_had_names_the_fix(offline_hub):
    with pytest.raises(InputError, match=r"no network.*hf download some/bert"):
        load_text_encoder("some/bert")


def test_a_mistyped_folder_is_not_looked_for_on_the_hub(tmp_path):
    with pytest.raises(InputError, match="neither a folder nor"):
        load_text_encoder(tmp_path / "absent")


def test_a_model_of_another_kind_is_refused(tmp_path):
    with pytest.raises(InputError, match="must be a 'bert' model"):
        load_text_encoder(write_dinov2(tmp_path))


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_damaged_or_missing_file_is_named(tmp_path, name):
    path = write_bert(tmp_path) / name
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match=f"{name} is damaged"):
        load_text_encoder(tmp_path)
    path.unlink()
    with pytest.raises(InputError, match=f"{name} is missing"):
        load_text_encoder(tmp_path)
