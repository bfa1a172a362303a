"""The main job as a user runs it."""

import json
import re

import weblearn_jax
from tests import tiny_encoders


def test_the_demo_runs_from_pictures_to_a_report(weblearn, tmp_path):
    encoder = tiny_encoders.write_dinov2(tmp_path / "images")
    text_encoder = tiny_encoders.write_bert(tmp_path / "text")
    out = tmp_path / "demo"
    outcome = weblearn("demo", "--out", out, "--encoder", encoder, "--text_encoder", text_encoder)
    assert outcome.status == 0, outcome.err
    assert re.search(
        r"from 585 photos.*mAP +[\d.]+% +\(chance.*musical instrument", outcome.out, re.S
    )
    assert (out / "report.html").stat().st_size > 10_000
    assert not any(item.captions for item in weblearn_jax.open_source(out / "store").items())


def test_search_finds_the_themes_of_real_photos(real_data, weblearn, tmp_path):
    """With the light encoders, which it downloads."""
    photos, model = real_data / "photos-sample", tmp_path / "model"
    records = map(json.loads, (photos / "metadata.jsonl").read_text().splitlines())
    themes = {record["file_name"]: record["theme"] for record in records}
    light = "--encoder", weblearn_jax.encoders.LIGHT_ENCODER
    assert weblearn("train", photos, "--split", "train", "--out", model, *light).status == 0
    for query, theme in {
        "dog": "dog",
        "snow": "snow",
        "beach": "beach",
        "seaside": "beach",
    }.items():
        hits = weblearn("search", model, photos, query, "--split", "test", "--json").records
        assert sum(themes[hit["id"]] == theme for hit in hits) >= 8
