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


def test_a_model_of_format_1_knows_its_photos_and_goes_on_learning(tmp_path):
    with pytest.raises(InputError, match="already learned"):
        weblearn_jax.train(FORMAT_1 / "photos", start_from=MODEL, text_encoder="none")
    more = stores.write(tmp_path, *stores.draw(20, seed=5))
    assert weblearn_jax.train(more, start_from=MODEL, text_encoder="none").photos == 100
    assert weblearn_jax.search(MODEL, FORMAT_1 / "photos", "hound")


@pytest.mark.parametrize("change", ["id", "tags"])
def test_saved_aliases_still_know_a_moved_or_edited_photo(tmp_path, change):
    photos = weblearn_jax.open_source(FORMAT_1 / "photos")
    items = [item._asdict() | {change: f"new {item.id}"} for item in photos.items()]
    store = stores.write(tmp_path, items, photos.features[:])
    with pytest.raises(InputError, match="already learned all 80"):
        weblearn_jax.train(store, start_from=FORMAT_1 / "with_aliases")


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
        tagger.save(tagger.load(FORMAT_1 / "linear"), tmp_path / "model")
    assert_equal(tagger.load(tmp_path / "model"), tagger.load(MODEL))
    assert len(list(tmp_path.iterdir())) == 1
