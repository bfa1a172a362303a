"""The live page, over HTTP and, where there is one, in Chromium."""

import io
import json
import shutil
import sys
import types
import urllib.error
import urllib.parse
import urllib.request

import numpy as np
import PIL.Image
import pytest

import weblearn_jax
from tests import stores
from tests.tiny_media import write_photo

pytest.importorskip("flask")

MARKUP = '<img src=x onerror="boom()">&#?'


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder, (items, features) = tmp_path_factory.mktemp("browse"), stores.draw(200)
    (folder / "photos").mkdir()
    for number, item in enumerate(items):
        item |= {"id": f"{MARKUP}{number}.png", "tags": [MARKUP]}
        write_photo(folder / "photos" / item["id"], number)
    store = stores.write(folder / "store", items, features)
    weblearn_jax.train(store, folder / "model", text_encoder="none", linear=True)
    return folder


@pytest.fixture
def files(originals, tmp_path):
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    return tmp_path / "model", tmp_path / "store"


def started(model, store):
    return weblearn_jax.browse(model, store, port=0, wait=False, photo_dir=store.parent / "photos")


@pytest.fixture
def page(files):
    with started(*files) as page:
        yield page


def ask(page, path, body=None, headers=(), **query):
    """The status, and the JSON or the bytes."""
    data = None if body is None else json.dumps(body).encode()
    headers = {"Content-Type": "application/json", **dict(headers)}
    request = urllib.request.Request(
        f"{page.url}{path}?{urllib.parse.urlencode(query)}", data, headers
    )
    try:
        response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        is_json = response.headers.get_content_type() == "application/json"
        return response.status, json.load(response) if is_json else response.read()


def name(number):
    return f"{MARKUP}{number}.png"


def mark(page, number, answer, word="dog"):
    return ask(page, "mark", {"word": word, "id": name(number), "mark": answer})


def test_it_ranks_as_the_commands_do(page, files):
    mark(page, 0, True)
    for asked, arguments in [
        ({"q": "dogs"}, {"query": "dog"}),
        ({"q": "dog or cat -snow"}, {"query": "dog or cat -snow"}),
        ({"like": name(3)}, {"like": name(3)}),
    ]:
        found = ask(page, "photos", count=10, **asked)[1]["photos"]
        hits = weblearn_jax.search(page.model, files[1], **arguments)
        assert [photo["id"] for photo in found] == [hit.id for hit in hits]
        np.testing.assert_allclose([p["score"] for p in found], [h.score for h in hits], 1e-4)
    assert ask(page, "photos", q="dogs")[1]["word"] == "dog"
    assert ask(page, "photos", q="dog or cat")[1]["word"] == ""
    unknown = ask(page, "photos", q="our logo")[1]
    assert unknown["word"] == "our logo" and "To teach it" in unknown["notices"][0]


def test_a_model_that_takes_no_marks_still_searches(files):
    ridge = weblearn_jax.train(files[1], method="ridge")
    with started(ridge, files[1]) as page:
        found = ask(page, "photos", q="dog")[1]
        assert found["photos"][0]["id"] == weblearn_jax.search(ridge, files[1], "dog")[0].id
        assert not found["word"] and "takes no marks" in mark(page, 0, True)[1]["error"]


def test_it_answers_no_other_site_or_host_name(page):
    assert page.url.startswith("http://127.0.0.1:")
    for headers in [
        {"Host": "example.com"},
        {"Host": "localhost.example.com"},
        {"Origin": "http://example.com"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ]:
        assert ask(page, "picture/small", headers=headers, id=name(0))[0] == 403
        assert ask(page, "save", {}, headers)[0] == 403
    assert ask(page, "save", {}, {"Content-Type": "text/plain"})[0] == 415
    assert ask(page, "mark", {"word": "dog", "id": name(0), "mark": "yes"})[0] == 400


def test_it_serves_only_the_photos_of_the_source(page, tmp_path):
    shown = PIL.Image.open(io.BytesIO(ask(page, "picture/large", id=name(5))[1]))
    assert (
        np.abs(np.asarray(shown, float) - PIL.Image.open(tmp_path / "photos" / name(5))).mean() < 15
    )
    write_photo(outside := tmp_path / "private.png", 0)
    assert ask(page, "picture/small", id="../private.png")[0] == 400
    assert "no photo with the id" in ask(page, "photos", like=outside)[1]["error"]
    (deleted := tmp_path / "photos" / name(5)).unlink()
    assert "missing file" in ask(page, "picture/small", id=name(5))[1]["error"]
    assert mark(page, 5, True)[0] == 200
    deleted.symlink_to(outside)
    assert ask(page, "picture/small", id=name(5))[0] == 404


def test_a_model_that_changed_on_disk_loses_no_mark(page, files):
    model, store = files
    before = model.read_bytes()
    mark(page, 0, True), mark(page, 1, False), mark(page, 1, None)
    assert ask(page, "photos")[1]["unsaved"] == 1
    assert model.read_bytes() == before
    weblearn_jax.correct(model, store, "cat", model, no=[name(2)])
    assert "changed on disk" in ask(page, "save", {})[1]["message"]
    assert weblearn_jax.marks(model, store) == [(name(2), "cat", False), (name(0), "dog", True)]

    mark(page, 3, True)
    model.write_text("notes")
    assert ask(page, "save", {})[0] == 400 and model.read_text() == "notes"
    model.unlink()
    assert ask(page, "save", {})[0] == 200
    assert len(weblearn_jax.marks(model, store)) == 3


def test_a_port_in_use_and_an_existing_out_are_refused(page, files, originals, weblearn):
    port = urllib.parse.urlsplit(page.url).port
    outcome = weblearn("browse", *files, "--port", port)
    assert (outcome.status, f"Port {port} is in use" in outcome.err) == (2, True)
    assert "would lose" in weblearn("browse", *files, "--out", originals / "model").err


def test_colab_gets_a_frame_that_works_behind_its_proxy(page, monkeypatch):
    frames = []
    output = types.SimpleNamespace(serve_kernel_port_as_iframe=lambda _, **kw: frames.append(kw))
    monkeypatch.setitem(sys.modules, "google.colab", types.SimpleNamespace(output=output))
    page._ipython_display_()
    proxied, secret = {"Host": "proxy.example.com"}, frames[0]["path"].strip("/")
    assert ask(page, f"{secret}/photos", headers=proxied)[0] == 200
    assert ask(page, f"{secret[::-1]}/photos", headers=proxied)[0] == 403


def test_search_open_mark_save_and_restart_in_a_browser(files, tab):
    def search(page):
        tab.goto(page.url)
        tab.get_by_role("searchbox").fill("dog")
        tab.keyboard.press("Enter")
        tab.get_by_text("Best for “dog”").wait_for()

    def ids():
        return tab.locator("#grid li").evaluate_all("all => all.map(tile => tile.dataset.id)")

    best = weblearn_jax.search(*files, "dog")[0].id
    with started(*files) as page:
        search(page)
        assert ids()[0] == best
        tab.keyboard.press("ArrowDown")
        tab.keyboard.press("Enter")
        tab.locator("#tags li", has_text="dog").wait_for()
        assert tab.inner_text("#name") == best and MARKUP in tab.inner_text("#caption")
        tab.locator("#large").wait_for()
        tab.keyboard.press("n")
        tab.keyboard.press("Escape")
        tab.get_by_role("button", name="Save 1 change").click()
        tab.get_by_text("Saved 1 change to model.").wait_for()
        assert best not in ids()[:20]
    tab.get_by_role("button", name="Search").click()
    tab.get_by_text("lost its server").wait_for()

    tab.set_viewport_size({"width": 390, "height": 800})
    with started(*files) as page:
        search(page)
        assert best not in ids()[:20]
        assert tab.evaluate("document.documentElement.scrollWidth") == 390
        tab.get_by_role("button", name="Marked").click()
        tab.get_by_text("Marked for “dog”").wait_for()
        assert ids() == [best]
        assert tab.get_attribute("#grid .no", "aria-pressed") == "true"
