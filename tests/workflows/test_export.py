import numpy as np
import pytest
from sklearn.preprocessing import normalize

import weblearn_jax
from tests import stores, tiny_encoders
from weblearn_jax import InputError
from weblearn_jax.tagging import selection
from weblearn_jax.tagging.held_out import Blend

ITEMS, FEATURES = stores.draw_captioned(128)
for row in range(16):
    ITEMS[row]["tags"] = [f"secret{row}"]


@pytest.mark.parametrize("blend", [Blend(), Blend(True, True, 0.4)])
def test_an_export_holds_no_photo_no_rare_word_and_no_path(blend, tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "_blends", lambda *_: (blend,))
    store, test = (
        stores.write(tmp_path / "a", ITEMS, FEATURES),
        stores.write(tmp_path / "b", *stores.draw(64, 1)),
    )
    encoders = {
        "encoder": str(tiny_encoders.write_dinov2(tmp_path / "images")),
        "text_encoder": tiny_encoders.write_bert(tmp_path / "text"),
    }
    model = weblearn_jax.train(store, **encoders)
    slim = weblearn_jax.export(model, tmp_path / "slim")
    saved = (tmp_path / "slim").read_bytes()
    for private in (b"secret", str(tmp_path).encode(), model.memory.sample_features[0].tobytes()):
        assert private not in saved

    def left_unexplained(tagger):
        """Of the photos with rare words, by the directions that the projection spans."""
        x = normalize(FEATURES.astype(float))
        moment = x.T @ x + tagger.settings["chosen"]["ridge"] * np.eye(stores.WIDTH)
        return np.linalg.lstsq(moment @ tagger.predictor.projection, x[:16].T)[1].mean()

    assert left_unexplained(model) < 0.005
    assert left_unexplained(slim) > 0.05
    ours, theirs = (weblearn_jax.score(each, test).scores for each in (tmp_path / "slim", model))
    assert np.abs(ours - theirs).mean() < (0.03 if blend.correction else 1e-5)


def test_a_kernel_model_is_exported_only_when_asked_for_exactly(tmp_path):
    store = stores.write(tmp_path / "store", ITEMS, FEATURES)
    model = weblearn_jax.concepts(store, "dog", method="svm", paper=True)
    with pytest.raises(InputError, match="--exact"):
        weblearn_jax.export(model, tmp_path / "slim")
    assert weblearn_jax.export(model, tmp_path / "slim", exact=True).words == ["dog"]
