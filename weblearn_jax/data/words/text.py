"""From captions and tags to the words that a model learns."""

import functools
import html
import re
import string
import unicodedata

from weblearn_jax.data.items import Item
from weblearn_jax.data.words.stop_words import STOP_WORDS

_MAY_HOLD_MARKUP = re.compile(r"[&<@/\x1b]")
_ENTITY = re.compile(r"&(?:amp;){0,3}(#?\w{1,32};)")  # Scraped text is often escaped twice.
_MARKUP = re.compile(
    r"""</?[a-z][^<>]*>                            # an HTML tag
      | \b(?:https?://|ftp://|www\.)[!-~]+         # a link
      | \x1b\[[\d;]*m                              # a terminal's colour code
      | (?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.-]+       # an email address""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)

# Unicode keeps "sky.blue", "red_car" and "dog's" whole; a caption means their parts. Between
# letters of other scripts, as in Ukrainian, an apostrophe is part of the word.
_JOINERS = re.compile(r"[._:,;@]|(?<=[a-z])['\u2019]|['\u2019](?=[a-z])", re.IGNORECASE)
_ASCII_FOLD = bytes(
    ord(char.lower() if char in string.ascii_letters + string.digits else " ")
    for char in map(chr, range(256))
)

_INVISIBLE = "\u00ad\u200b\u200e\u200f\u202a\u202b\u202c\u2060\ufe0f\ufeff"
_PLAIN = str.maketrans("\u2019", "'", _INVISIBLE)
# Folding takes these apart: the Thai and Lao vowel AM, and the Turkish dotted capital I.
_REJOINED = {"\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3", "i\u0307": "i"}


def normalise(word: str) -> str:
    """A word or a whole tag in the form that vocabularies hold: NFKC, case-folded, trimmed."""
    return " ".join((word.lower() if word.isascii() else _fold(word)).split())


def caption_words(text: str) -> list[str]:
    """The normalised words of a caption, without stop words, links, markup or bare digits."""
    if _MAY_HOLD_MARKUP.search(text) or "ww." in text or "WW." in text:
        text = _MARKUP.sub(" ", _unescape(text))
    words = _ascii_words(text) if text.isascii() else _unicode_words(text)
    return [word for word in words if word not in STOP_WORDS and not word.isdigit()]


def item_words(item: Item) -> list[str]:
    """The words of all of an item's captions, then its tags, in order and with repeats."""
    words = []
    for caption in item.captions:
        words += caption_words(caption)
    if item.tags:
        words += filter(None, map(normalise, map(_unescape, item.tags)))
    return words


def _unescape(text: str) -> str:
    # html.unescape alone would also read "town&region" as holding "&reg".
    return _ENTITY.sub(lambda match: html.unescape(f"&{match[1]}"), text)


def _ascii_words(text: str) -> list[str]:
    """What `_unicode_words` gives for ASCII, many times faster."""
    return text.encode().translate(_ASCII_FOLD).decode().split()


def _unicode_words(text: str) -> list[str]:
    from icu4py.breakers import WordBreaker  # Most English captions never need it.

    composed = unicodedata.normalize("NFC", text.encode(errors="replace").decode())
    words = []
    # No word spans a space, so only the stretches that are not ASCII need ICU's dictionaries.
    for stretch in _JOINERS.sub(" ", composed).split():
        if stretch.isascii():
            words += _ascii_words(stretch)
        else:
            parts = WordBreaker(stretch, "en")
            words += [normalise(part) for part in parts if any(map(str.isalpha, part))]
    return words


@functools.lru_cache(maxsize=1 << 16)
def _fold(word: str) -> str:
    folded = unicodedata.normalize("NFKC", word.translate(_PLAIN)).casefold()
    for apart, joined in _REJOINED.items():
        folded = folded.replace(apart, joined)
    return unicodedata.normalize("NFC", folded)
