import dataclasses
import errno
import os
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

import weblearn_jax
from tests import stores
from weblearn_jax import InputError
from weblearn_jax.storage import container, tagger

# Saved by the release that brought in each format, and never written again.
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format_1"
MODEL = FORMAT_1 / "calibrated"


def contents(model):
    return jax.tree.leaves([getattr(model, field.name) for field in dataclasses.fields(model)])


def assert_equal(first, second):
    for ours, theirs in zip(contents(first), contents(second), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("kind", ["calibrated", "linear", "concepts", "mapped_concepts"])
def test_models_of_format_1_score_as_they_did(kind, tmp_path):
    scores = weblearn_jax.score(FORMAT_1 / kind, FORMAT_1 / "photos").scores
    np.testing.assert_allclose(scores[:8], np.load(FORMAT_1 / f"{kind}.npy"), atol=1e-4)
    tagger.save(tagger.load(FORMAT_1 / kind), tmp_path / "copy")
    assert_equal(tagger.load(tmp_path / "copy"), tagger.load(FORMAT_1 / kind))


@pytest.mark.parametrize("name", ["format_1/calibrated", "format_1/with_aliases", "format_2/model"])
def test_a_saved_model_knows_its_photos_and_can_change_its_mind(tmp_path, name):
    saved, photos = FORMAT_1.parent / name, weblearn_jax.open_source(FORMAT_1 / "photos")
    model = tagger.load(saved)
    assert weblearn_jax.train(photos, start_from=model) is model
    items = [{"id": f"new {item.id}", "captions": item.captions} for item in photos.items()]
    items[0]["captions"] = ["kite"]
    more = stores.draw(20, seed=5)
    every = items + more[0], np.concatenate([photos.features[:], more[1]])
    model = weblearn_jax.train(
        stores.write(tmp_path / "all", *every), start_from=model, text_encoder="none"
    )
    model = weblearn_jax.forget(model, stores.write(tmp_path / "gone", items[70:], every[1][70:80]))
    kept = np.r_[:70, 80:100]
    store = stores.write(tmp_path / "left", [every[0][row] for row in kept], every[1][kept])
    fresh = weblearn_jax.train(store, text_encoder="none")
    assert model.memory.words == fresh.memory.words
    for ours, theirs in zip(model.memory.sums, fresh.memory.sums, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=5e-3)


def test_a_rare_word_of_format_1_is_still_answered():
    assert weblearn_jax.search(MODEL, FORMAT_1 / "photos", "hound")


def test_a_model_of_format_2_scores_as_it_did():
    folder = FORMAT_1.parent / "format_2"
    scores = weblearn_jax.score(folder / "model", FORMAT_1 / "photos").scores
    np.testing.assert_allclose(scores[:8], np.load(folder / "model.npy"), atol=1e-4)


@pytest.fixture
def beyond_its_sample(tmp_path):
    """A model of format 1 as it would be if it had more photos than its sample holds."""
    with container.read(FORMAT_1 / "with_aliases", "model") as (description, group):
        names = ("training", "predictor", "lexicon", "sums", "sample", "seen")
        groups = {name: group(name) for name in names}
    groups["sample"] = {name: array[:30] for name, array in groups["sample"].items()}
    container.write(tmp_path / "model", "model", description, groups)
    photos = weblearn_jax.open_source(FORMAT_1 / "photos")
    items = [{"id": item.id, "captions": item.captions} for item in photos.items()]
    return tagger.load(tmp_path / "model"), items, photos.features[:]


def test_photos_beyond_the_sample_of_format_1_are_known_by_their_old_keys(
    beyond_its_sample, tmp_path
):
    model, items, features = beyond_its_sample
    moved = stores.write(tmp_path / "moved", [i | {"id": f"x{i['id']}"} for i in items], features)
    assert weblearn_jax.train(moved, start_from=model) is model
    assert weblearn_jax.evaluate(model, moved).trained_on == 80
    with pytest.raises(InputError, match="earlier release"):
        weblearn_jax.forget(model, moved)
    rounded = stores.write(tmp_path / "rounded", items, features * np.float32(1.001))
    with pytest.raises(InputError, match="Train afresh"):
        weblearn_jax.train(rounded, start_from=model)

    model = weblearn_jax.merge([model], text_encoder="none")
    half = stores.write(tmp_path / "half", items[:40], features[:40])
    less = weblearn_jax.forget(model, half)
    assert weblearn_jax.evaluate(less, half).trained_on == 0
    np.testing.assert_allclose(weblearn_jax.train(half, start_from=less).counts, model.counts)


def test_transposed_arrays_survive(tmp_path):
    array = np.arange(6.0).reshape(2, 3).T
    container.write(tmp_path / "file", "test", {}, {"group": {"array": array, "absent": None}})
    with container.read(tmp_path / "file", "test") as saved:
        np.testing.assert_equal(saved.group("group"), {"array": array})


@given(st.data())
def test_a_damaged_model_is_refused_or_unharmed(tmp_path_factory, data):
    damaged = bytearray(MODEL.read_bytes())
    place = data.draw(st.integers(0, len(damaged) - 1) | st.integers(0, 4000))
    if data.draw(st.booleans()):
        del damaged[place:]
    else:
        damaged[place] ^= 1 << data.draw(st.integers(0, 7))
    path = tmp_path_factory.mktemp("damaged") / "model"
    path.write_bytes(damaged)
    try:
        model = tagger.load(path)
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert_equal(model, tagger.load(MODEL))


def test_other_files_get_a_clear_message(tmp_path, monkeypatch):
    save_file({"weight": np.zeros(1)}, tmp_path / "foreign")
    with monkeypatch.context() as patch:
        patch.setattr(container, "VERSION", 99)
        tagger.save(tagger.load(MODEL), tmp_path / "newer")
    messages = {
        "foreign": "not a weblearn",
        "newer": "version 99",
        "gone": "not exist",
        "": "folder",
    }
    for name, message in messages.items():
        with pytest.raises(InputError, match=message):
            tagger.load(tmp_path / name)


def test_only_a_model_is_replaced(tmp_path):
    (tmp_path / "notes").write_text("mine")
    for path in (tmp_path / "notes", tmp_path, tmp_path / "notes" / "model"):
        with pytest.raises(InputError, match=r"left as it is|cannot be written"):
            tagger.save(tagger.load(MODEL), path)
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_full_disk_leaves_the_old_model_and_no_scraps(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    tagger.save(tagger.load(MODEL), tmp_path / "model")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        tagger.save(tagger.load(FORMAT_1 / "with_aliases"), tmp_path / "model")
    assert_equal(tagger.load(tmp_path / "model"), tagger.load(MODEL))
    assert len(list(tmp_path.iterdir())) == 1
