import csv
import io
import json
import tarfile

import numpy as np
import PIL.Image
import pyarrow.parquet
import pytest

import weblearn_jax
from tests.caption_files import write


@pytest.fixture
def folder(tmp_path):
    photo = io.BytesIO()
    PIL.Image.new("RGB", (8, 8)).save(photo, "JPEG")
    rows = (
        "file,text,split\na.jpg,A \x1b[31mdog,train\nb.jpg,dog cat,test\ngone.jpg,cow,test\n,hen,"
    )
    return write(tmp_path, {"metadata.csv": rows, "a.jpg": photo.getvalue(), "b.jpg": b""})


def test_counts_and_skips(folder):
    found = weblearn_jax.inspect(folder)
    assert (found.items, found.photos, found.captions) == (3, 2, 3)
    assert found.words == {"dog": 2, "cat": 1, "cow": 1}
    assert found.splits == {"train": 1, "test": 2}
    assert [skip.where for skip in found.skipped[1:]] == ["b.jpg", "gone.jpg"]
    assert len(weblearn_jax.inspect(folder, decode=False).skipped) == 2


def test_output_for_people(weblearn, folder):
    status, out, _ = weblearn("inspect", folder)
    assert status == 0
    assert "Skipped 1: empty file\n  b.jpg" in out
    assert "A \\x1b[31mdog" in out


def test_output_for_programs(weblearn, folder):
    outcome = weblearn("inspect", folder, "--json", "--split", "test")
    assert outcome.records == [
        {"id": "b.jpg", "captions": ["dog cat"], "split": "test", "skipped": "empty file"},
        {"id": "gone.jpg", "captions": ["cow"], "split": "test", "skipped": "no photo file"},
    ]
    assert "metadata.csv, line 5" in outcome.err


def test_a_list_of_urls_points_to_img2dataset(weblearn, tmp_path):
    status, out, _ = weblearn("inspect", write(tmp_path, {"a.tsv": "A dog\thttp://example.org/a"}))
    assert (status, "img2dataset" in out, "Skipped" in out) == (0, True, False)


def test_bad_input_exits_with_2(weblearn, folder):
    status, _, err = weblearn("inspect", folder, "--caption_column", "story")
    assert status == 2
    assert "no column 'story'" in err


# Each published sample's (id, text) pairs, by a few lines that know that one file.


def lines_of(path):
    return path.read_text(encoding="utf-8-sig").splitlines()


def csv_pairs(path):
    return [(row[0], row[2 if len(row) > 2 else 1]) for row in csv.reader(lines_of(path)[1:])]


def jsonl_pairs(path):
    return [(row["file_name"], row["text"]) for row in map(json.loads, lines_of(path))]


def flickr30k_pairs(path):
    return [line.replace("4   ", "4|").split("|")[::2] for line in lines_of(path)[1:]]


def token_pairs(path):
    return [(line.split("#")[0], line.split("\t")[1]) for line in lines_of(path)]


def coco_pairs(path):
    annotations = json.loads(path.read_text())["annotations"]
    return [(f"{a['image_id']:012}.jpg", a["caption"]) for a in annotations]


def karpathy_pairs(path):
    images = json.loads(path.read_text())["images"]
    return [(image["filename"], s["raw"]) for image in images for s in image["sentences"]]


def sbu_pairs(path):
    captions, urls = map(lines_of, sorted(path.iterdir()))
    return zip(urls, captions, strict=True)


def nus_wide_pairs(path):
    names = np.char.replace(lines_of(path / "TestImagelist.txt"), "\\", "/")
    files = (path / "TrainTestLabels").iterdir()
    return [(name, f.name.split("_")[1]) for f in files for name in names[np.loadtxt(f) == 1]]


def sidecar_pairs(path):
    return [(f"00000/{file.stem}.jpg", file.read_text()) for file in path.glob("*/*.txt")]


def shard_pairs(path):
    with tarfile.open(path) as shard:
        records = [json.load(shard.extractfile(m)) for m in shard if m.name.endswith("json")]
    return [(record["key"], record["caption"]) for record in records]


def clip_pairs(path):
    rows = pyarrow.parquet.read_table(path / "metadata").to_pylist()
    return [(row["image_path"], row["caption"]) for row in rows]


def xc_pairs(path):
    labels = [line.split(" ")[0].split(",") for line in lines_of(path) if ":" in line]
    return [(str(row), label) for row, some in enumerate(labels) for label in some if label]


SAMPLES = {
    "clip-retrieval": clip_pairs,
    "coco/captions_val2017.json": coco_pairs,
    "conceptual-captions/Validation_GCC-1.1.0-Validation.tsv": (
        lambda path: [line.split("\t")[::-1] for line in lines_of(path)]
    ),
    "flickr30k/results.csv": flickr30k_pairs,
    "flickr30k/results_no_spaces.csv": flickr30k_pairs,
    "flickr8k/Flickr8k.token.txt": token_pairs,
    "flickr8k-kaggle/captions.txt": csv_pairs,
    "imagefolder/metadata.csv": csv_pairs,
    "imagefolder/metadata.jsonl": jsonl_pairs,
    "imagefolder/metadata_non_ascii.jsonl": jsonl_pairs,
    "img2dataset": sidecar_pairs,
    "karpathy/dataset_flickr8k.json": karpathy_pairs,
    "nus-wide": nus_wide_pairs,
    "sbu": sbu_pairs,
    "spreadsheet-csv/metadata.csv": csv_pairs,
    "webdataset/00000.tar": shard_pairs,
    "xc/delicious_converted.txt": xc_pairs,
    "xc/yeast_test_no_header.txt": xc_pairs,
}


@pytest.mark.parametrize("name", SAMPLES)
def test_published_samples(weblearn, real_data, name):
    path = real_data / "formats" / name
    outcome = weblearn("inspect", path, "--json")
    found = [(r["id"], text) for r in outcome.records for text in r.get("captions") or r["tags"]]
    assert found
    assert sorted(found) == sorted((key, text.strip()) for key, text in SAMPLES[name](path))
    unread = "the column 'label' is not read"
    assert unread in outcome.err if name.startswith("spreadsheet") else outcome.err == ""
