import numpy as np
import pytest

from tests import stores
from weblearn_jax import InputError, open_source
from weblearn_jax.data.store import reading
from weblearn_jax.data.words import vocabulary

ITEMS, FEATURES = stores.draw(50)
for row, item in enumerate(ITEMS):
    item["split"] = "train" if row % 3 else "test"
    item["captions"].append(f"café n{row // 10}")


@pytest.fixture(params=[0, 10**9], ids=["processes", "here"])
def in_parts(request, monkeypatch):
    monkeypatch.setattr(vocabulary, "_SHARED_PHOTOS", request.param)
    monkeypatch.setattr(vocabulary, "_PART_PHOTOS", 7)
    monkeypatch.setattr(reading, "_EXCERPT_ROWS", 7)


def test_parts_join_to_each_photos_own_words(tmp_path, in_parts):
    source = open_source(stores.write(tmp_path, ITEMS, FEATURES), split="train")
    lists = vocabulary.read_words(source)
    kept = [item for item in ITEMS if item["split"] == "train"]
    expected = [sorted(set(" ".join(item["captions"]).split()) - {"and"}) for item in kept]
    found = np.split(np.array(lists.words)[lists.ids], lists.starts[1:-1])
    assert [words.tolist() for words in found] == expected
    assert lists.words == list(dict.fromkeys(word for words in expected for word in words))
    np.testing.assert_array_equal(lists.digests, vocabulary._word_lists(source.items()).digests)


def test_a_damaged_line_is_named_from_any_part(tmp_path, in_parts):
    path = stores.write(tmp_path, ITEMS, FEATURES) / "items.jsonl"
    path.write_text("\n" + path.read_text().replace('{"id": "0-40"', '{id: "0-40"'))
    with pytest.raises(InputError, match=r"items\.jsonl, line 42: not JSON"):
        vocabulary.read_words(open_source(tmp_path))
