import pytest

from weblearn_jax import InputError
from weblearn_jax.data.words.query import parse_query

VOCABULARY = {"dog", "beach", "new york", "no parking", "c++", "the", "close-up"}


@pytest.mark.parametrize(
    ("text", "wanted", "unwanted"),
    [
        ("A Dog on a BEACH!", ["dog", "beach"], []),
        ("dog -beach", ["dog"], ["beach"]),
        ("dog without a ball, running", ["dog", "running"], ["ball"]),
        ("dog not on a beach", ["dog"], ["beach"]),
        ("dog - beach", ["dog", "beach"], []),
        ("dog in New  York", ["dog", "new york"], []),
        ("dog -new york", ["dog"], ["new york"]),
        ("no parking", ["no parking"], []),
        ("c++ close-up", ["c++", "close-up"], []),
        ('"hot air balloon" -"night sky"', ["hot air balloon"], ["night sky"]),
    ],
)
def test_queries(text, wanted, unwanted):
    assert parse_query(text, VOCABULARY) == (wanted, unwanted)


@pytest.mark.parametrize("text", ["", "on a", "-dog", '""'])
def test_a_query_with_nothing_to_look_for_is_refused(text):
    with pytest.raises(InputError, match="no word to look for"):
        parse_query(text, VOCABULARY)
