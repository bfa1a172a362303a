"""What a notebook displays."""

import base64
import copy
import io
import json
import re

import numpy as np
import PIL.Image
import pytest

import weblearn_jax
from tests import stores
from tests.tiny_encoders import write_dinov2
from tests.tiny_media import write_photo, write_photo_folder

MARKUP = "<script>x</script>"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, (items, features) = tmp_path_factory.mktemp("notebook"), stores.draw(200)
    for number, item in enumerate(items):
        item |= {"id": f"{number}.png", "tags": [MARKUP]}
        write_photo(folder / item["id"], number)
    items[150]["captions"], features[150, : len(stores.WORDS)] = ["dog"], -1
    store = stores.write(tmp_path_factory.mktemp("store"), items, features)
    return weblearn_jax.train(store, text_encoder="none", linear=True), store, folder


@pytest.mark.parametrize("command", ["search", "propose", "tag", "repair"])
def test_results_are_lists_that_show_their_own_photos(command, files):
    model, store, folder = files
    word = ["dog"] * (command in ("search", "propose"))
    results = getattr(weblearn_jax, command)(model, store, *word, photo_dir=folder)
    assert isinstance(results, list) and repr(results) == repr(list(results))
    assert type(copy.deepcopy(results)) is list and json.dumps(results)
    html = results[3:4]._repr_html_()
    [data] = re.findall(r'src="data:image/webp;base64,(.*?)"', html)
    shown = np.asarray(PIL.Image.open(io.BytesIO(base64.b64decode(data))), float)
    assert np.abs(shown - PIL.Image.open(folder / results[3].id)).mean() < 15
    assert MARKUP not in html and "&lt;script&gt;" in html
    assert results._repr_html_().count("<img") == min(len(results), 24)


def test_repairs_with_findings_come_first_and_a_store_says_what_it_lacks(files):
    html = weblearn_jax.repair(*files[:2])._repr_html_()
    assert "150.png" in html and "photo_dir=" in html


def test_a_model_and_an_evaluation_are_tables(files):
    model, store, _ = files
    assert "&lt;script&gt;" in model._repr_html_() and ">200<" in model._repr_html_()
    result = weblearn_jax.evaluate(model, store)
    assert f">{result.map:.1%}<" in result._repr_html_() and isinstance(result, tuple)


def test_a_notice_about_a_source_is_given_once(tmp_path, caplog):
    photos, encoder = write_photo_folder(tmp_path / "photos", 6), write_dinov2(tmp_path / "encoder")
    (photos / "00.png").write_bytes(b"")
    model = weblearn_jax.train(photos, encoder=str(encoder), text_encoder="none", split="all")
    caplog.clear()
    (photos / "01.png").write_bytes(b"")
    for _ in range(3):
        weblearn_jax.search(model, photos, "photo")
    assert caplog.text.count("Skipped 2") == 1
