"""How the user writes each word of a vocabulary as a keyword."""

import collections
import functools
import html
from collections.abc import Iterable, Iterator

from weblearn_jax.data.items import Item
from weblearn_jax.data.words.text import item_words, normalise


def keyword_spellings(items: Iterable[Item], words: Iterable[str]) -> dict[str, str]:
    """The commonest form of each word that is not written as it is, such as "Space|NASA"."""
    wanted = set(words)
    counts = collections.Counter(
        form for item in items if item.tags for form in _forms(item) if form[0] in wanted
    )
    commonest = dict(form for form, _ in reversed(counts.most_common()))
    return {word: keyword for word, keyword in commonest.items() if keyword != word}


def _forms(item: Item) -> Iterator[tuple[str, str]]:
    filed = {}
    for levels in (path.split("|") for path in item.hierarchy):
        for depth, level in enumerate(levels, 1):
            filed[normalise(level)] = "|".join(levels[:depth])
    for word, keyword in map(_word_and_keyword, item.tags):
        yield word, filed.get(word, keyword)


@functools.lru_cache(maxsize=1 << 16)
def _word_and_keyword(tag: str) -> tuple[str, str]:
    word = "".join(item_words(Item("", tags=(tag,))))
    return word, " ".join((tag if normalise(tag) == word else html.unescape(tag)).split())
