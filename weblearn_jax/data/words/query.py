"""From what someone types to the words that a photo should and should not have."""

import re
from collections.abc import Collection
from typing import NamedTuple

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.words.text import caption_words, normalise

_NEGATIONS = {"no", "not", "without"}
_LONGEST_TAG = 6  # In words.
_TOKEN = re.compile(r'-?"[^"]*"|[^\s,]+')


class Query(NamedTuple):
    wanted: list[str]
    unwanted: list[str]


def parse_query(text: str, vocabulary: Collection[str]) -> Query:
    """Splits a phrase as captions are split, but keeps quoted parts and known tags whole.

    A word is unwanted after a minus sign, or after "no", "not" or "without".
    """
    if (whole := normalise(text)) in vocabulary:
        return Query([whole], [])
    query, negated = Query([], []), False
    tokens = _TOKEN.findall(whole)
    while tokens:
        if tokens[0].startswith("-") and tokens[0] != "-" and tokens[0] not in vocabulary:
            tokens[0], negated = tokens[0][1:], True
        runs = (length for length in range(_LONGEST_TAG, 1, -1) if len(tokens) >= length)
        length = next((n for n in runs if " ".join(tokens[:n]) in vocabulary), 1)
        term, tokens = " ".join(tokens[:length]), tokens[length:]
        if term in _NEGATIONS:
            negated = True
        elif words := _words_of(term, vocabulary):
            (query.unwanted if negated else query.wanted).extend(words)
            negated = False
    if query.unwanted and not query.wanted:
        raise InputError(f"The query {text!r} has no word to look for; it only excludes.")
    if not query.wanted:
        raise InputError(f"The query {text!r} has no word to look for, once stop words are gone.")
    return query


def _words_of(term: str, vocabulary: Collection[str]) -> list[str]:
    if term in vocabulary:
        return [term]
    if len(term) > 2 and term[0] == term[-1] == '"':
        return [word for word in [normalise(term[1:-1])] if word]
    return caption_words(term)
