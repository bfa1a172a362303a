"""Marks, through the commands. Every photo's axis 10 shows a logo that no caption names."""

import shutil

import numpy as np
import pytest
import safetensors.numpy
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import normalize

import weblearn_jax
from tests import stores
from weblearn_jax import InputError

LOGO = np.arange(200) % 5 == 0
YES, NO = ([f"0-{row}" for row in np.flatnonzero(rows)[:5]] for rows in (LOGO, ~LOGO))


def drawn(seed):
    items, features = stores.draw(200, seed)
    features[:, 10] += 1.5 * LOGO
    return items, features


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return stores.write(tmp_path_factory.mktemp("marks") / "store", *drawn(0))


@pytest.fixture(scope="module")
def other(store):
    return stores.write(store.parent / "other", *drawn(1))


@pytest.fixture(scope="module")
def plain(store):
    weblearn_jax.train(store, store.parent / "plain", text_encoder="none", linear=True)
    return store.parent / "plain"


@pytest.fixture(scope="module")
def marked(plain, store):
    """It has learned a new word, and that its best dog is none."""
    model = weblearn_jax.correct(plain, store, "Our Logo", yes=YES, no=NO)
    [dog] = weblearn_jax.search(plain, store, "dog", top=1)
    weblearn_jax.correct(model, store, "dog", store.parent / "marked", no=dog.id)
    return store.parent / "marked"


def scores(model, source, words=stores.WORDS):
    return weblearn_jax.score(model, source, words=words).scores


def require_followed(model, store, count=11):
    tags = {photo: dict(own) for photo, own in weblearn_jax.tag(model, store)}
    marks = weblearn_jax.marks(model, store)
    assert len(marks) == count
    assert [word in tags[photo] for photo, word, _ in marks] == [mark.yes for mark in marks]


def test_ten_marks_teach_a_new_word_and_no_other_moves(marked, plain, store, other):
    require_followed(marked, store)
    assert average_precision_score(LOGO, scores(marked, other, "our logo")[:, 0]) > 0.9
    assert LOGO[int(weblearn_jax.search(marked, other, "our logo")[0].id[2:])]
    assert weblearn_jax.load(marked).spellings["our logo"] == "Our Logo"
    np.testing.assert_allclose(scores(marked, other)[:, 1:], scores(plain, other)[:, 1:], 1e-5)


def test_a_mark_outranks_the_caption_in_repair(marked, plain, store):
    [dog] = weblearn_jax.search(plain, store, "dog", top=1)
    model = weblearn_jax.correct(marked, store, "snow", yes=dog.id)
    assert "snow" not in drawn(0)[0][int(dog.id[2:])]["captions"][0]
    assert "snow" in dict(weblearn_jax.repair(model, store)[int(dog.id[2:])].missing)


def test_marks_are_replaced_and_taken_back(marked, plain, store, tmp_path, weblearn):
    model = shutil.copy(marked, tmp_path)
    command = "correct", model, store, "--out", model, "--json"
    [turned] = weblearn(*command, "our logo", "--no", YES[0]).records
    assert (turned["yes"], turned["no"]) == (4, 6)
    dog = weblearn("marks", model, store, "--json").records[0]
    assert weblearn(*command, "dog", "--undo", dog["id"]).status == 0
    assert weblearn(*command, "our logo", "--clear").status == 0
    assert (tmp_path / "marked").read_bytes().count(b"logo") == 0
    np.testing.assert_array_equal(scores(model, store), scores(plain, store))


def test_proposals_are_new_and_teach_more_than_the_first_photos(marked, store, other, weblearn):
    def quality(ids):
        yes, no = ([i for i in ids if LOGO[int(i[2:])] == wanted] for wanted in (True, False))
        model = weblearn_jax.correct(marked, store, "our logo", yes=yes, no=no)
        return average_precision_score(LOGO, scores(model, other, "our logo")[:, 0])

    asked = [hit["id"] for hit in weblearn("propose", marked, store, "our logo", "--json").records]
    assert len(set(asked) - {*YES, *NO}) == 10
    assert quality(asked) >= quality(YES)
    assert len(weblearn_jax.propose(marked, store, "our logo", top=500)) == 190


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--yes", "0-1,nobody"], "no usable photo with the id 'nobody'"),
        (["--yes", "0-1", "--no", "0-2,0-1"], "'0-1' is marked both yes and no"),
        (["--yes", "0-1", "--no", "copy,1"], "they are the same picture"),
        (["--undo", "0-1"], "has no mark for 'cat'"),
        (["--clear"], "no marks for 'cat'"),
        ([], "Name some photos"),
    ],
)
def test_bad_marks_change_nothing(flags, message, marked, tmp_path, weblearn):
    items, features = drawn(0)
    items[3]["id"], features[3] = "copy,1", features[1].astype(np.float16)
    source, model = stores.write(tmp_path / "s", items, features), shutil.copy(marked, tmp_path)
    outcome = weblearn("correct", model, source, "cat", "--out", model, *flags)
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert (tmp_path / "marked").read_bytes() == marked.read_bytes()


def test_marks_survive_training_merging_and_forgetting_other_things(marked, store, other):
    require_followed(weblearn_jax.train(other, start_from=marked), store)
    require_followed(weblearn_jax.forget(marked, words="cat"), store)
    second = weblearn_jax.train(other, text_encoder="none", linear=True)
    agreeing = weblearn_jax.correct(second, store, "our logo", yes=[YES[0], "0-50"])
    require_followed(weblearn_jax.merge([agreeing, marked]), store, 12)
    with pytest.raises(InputError, match="both yes and no for 'our logo'"):
        weblearn_jax.merge([marked, weblearn_jax.correct(second, store, "our logo", no=YES[0])])


def test_forgetting_leaves_no_trace_of_a_mark(marked, store, other, tmp_path):
    """The photo was only ever marked, and comes back in half precision under another id."""
    weblearn_jax.correct(marked, other, "our logo", tmp_path / "model", yes="1-0")
    photo = stores.write(tmp_path / "photo", [{"id": "x"}], drawn(1)[1][:1].astype(np.float16))
    model = weblearn_jax.forget(tmp_path / "model", photo, tmp_path / "model")
    np.testing.assert_array_equal(model.marks.features, weblearn_jax.load(marked).marks.features)
    np.testing.assert_allclose(*(scores(m, other, "our logo") for m in (model, marked)), atol=1e-4)
    weblearn_jax.forget(model, out=tmp_path / "model", words="our logo")
    assert b"logo" not in (tmp_path / "model").read_bytes().lower()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "photo"]


def test_training_afresh_sets_a_marked_model_aside(marked, store, tmp_path):
    weblearn_jax.train(store, shutil.copy(marked, tmp_path), text_encoder="none", linear=True)
    assert (tmp_path / "marked.replaced-1").read_bytes() == marked.read_bytes()


def test_an_export_gives_no_marked_photo_away(marked, plain, store, other, tmp_path, weblearn):
    assert "corrections of 'dog'" in weblearn("export", marked, "--out", tmp_path / "slim").err
    model = weblearn_jax.load(marked)
    arrays = safetensors.numpy.load_file(tmp_path / "slim")
    rows = np.vstack([a for name, a in arrays.items() if "mark" in name and a.ndim == 2])
    assert len(rows) == 1
    assert (normalize(rows) @ normalize(model.marks.features - model.mean_feature).T).max() < 0.9
    assert average_precision_score(LOGO, scores(tmp_path / "slim", other, "our logo")[:, 0]) > 0.9
    with pytest.raises(InputError, match="is an export"):
        weblearn_jax.correct(tmp_path / "slim", store, "our logo", yes="0-50")
    require_followed(weblearn_jax.export(marked, tmp_path / "exact", exact=True), store)
