"""The main job as a user runs it."""

import json
import re

import weblearn_jax
from tests import tiny_encoders
from weblearn_jax import encoders
from weblearn_jax.workflows import demo


def test_the_demo_runs_from_pictures_to_a_report(weblearn, tmp_path):
    encoder = tiny_encoders.write_dinov2(tmp_path / "images")
    text_encoder = tiny_encoders.write_bert(tmp_path / "text")
    out = tmp_path / "demo"
    outcome = weblearn("demo", "--out", out, "--encoder", encoder, "--text_encoder", text_encoder)
    assert outcome.status == 0, outcome.err
    assert re.search(
        r"from \d{3} photos.*mAP +[\d.]+% +\(chance.*musical instrument", outcome.out, re.S
    )
    assert "weblearn browse" in outcome.out.splitlines()[-1]
    assert (out / "report.html").stat().st_size > 10_000
    assert not any(item.captions for item in weblearn_jax.open_source(out / "store").items())


def test_the_demo_shows_its_gain_over_zero_shot(weblearn, tmp_path, monkeypatch):
    tower = str(tiny_encoders.write_siglip(tmp_path / "siglip"))
    monkeypatch.setattr(encoders, "DEFAULT_ENCODER", tower)
    outcome = weblearn("demo", "--out", tmp_path / "demo")
    assert re.search(r"Zero-shot.*mAP [\d.]+%: learning gains [+-]", outcome.out), outcome.err


def test_without_the_default_encoder_the_light_one_is_used_or_named(
    weblearn, tmp_path, monkeypatch
):
    light = str(tiny_encoders.write_dinov2(tmp_path / "light"))
    monkeypatch.setattr(encoders, "DEFAULT_ENCODER", str(tmp_path))
    monkeypatch.setattr(encoders, "LIGHT_ENCODER", light)
    assert demo._best_encoder() == light
    refused = weblearn("embed", weblearn_jax.SAMPLE, "--out", tmp_path / "store")
    assert (refused.status, f"--encoder {light}" in refused.err) == (2, True)


def test_search_finds_the_themes_of_real_photos(real_data, weblearn, tmp_path):
    """With the light encoders, which it downloads."""
    photos, model = real_data / "photos-sample", tmp_path / "model"
    records = map(json.loads, (photos / "metadata.jsonl").read_text().splitlines())
    themes = {record["file_name"]: record["theme"] for record in records}
    light = "--encoder", encoders.LIGHT_ENCODER
    assert weblearn("train", photos, "--split", "train", "--out", model, *light).status == 0
    for query, theme in {
        "dog": "dog",
        "snow": "snow",
        "beach": "beach",
        "seaside": "beach",
    }.items():
        hits = weblearn("search", model, photos, query, "--split", "test", "--json").records
        assert sum(themes[hit["id"]] == theme for hit in hits) >= 8
