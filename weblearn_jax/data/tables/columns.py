"""Which columns of a table name the photo and hold its text."""

import ast
import math
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.discovery.names import split_name
from weblearn_jax.data.items import Item
from weblearn_jax.data.options import ReadOptions

# Headings in falling order of preference, without case, spaces or punctuation.
_PHOTO = (
    "(image|img|photo|video)?(file|filename|filepath|path)|(image|img|photo|video)name",
    "image|img|photo|picture|video",
    "key",
    "(image|img|photo|video)id",
    "id|name",
    "url",
    "(image|img|photo|photoimage)(urls?|link)",
)
_CAPTION = (
    "captions",
    r"caption\d*",
    r"te?xt\d*",
    r"(image|photo|ai)?(caption|description)s?\d*|(sentence|comment)s?\d*|title|alt(text)?|prompt|raw",
)
_TAG_LIST = "(user)?tags|keywords"
_ONE_TAG = r"(tag|keyword)\d*"
# Beside captions, such a column is usually the answer to some other task.
_CLASS_LIST = "labels|classes|categories"
_ONE_CLASS = "label|class|classname|category|query"

_TAG = re.compile(r"(?:&#?\w{1,32};|[^,;|\n\u3001\uff0c])+")  # An entity's semicolon parts nothing.
_STRING = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_LIST = re.compile(rf"\[(?:\s*+(?:{_STRING.pattern}),?)*+\s*\]")


class NoColumns(InputError):
    """A header lacks a column for the photo or for its text, so it may be no header at all."""


class Columns(NamedTuple):
    """Positions in a row."""

    photo: int
    captions: tuple[tuple[int, ...], ...] = ()  # Of these groups, the first with text counts.
    tag_lists: tuple[int, ...] = ()
    single_tags: tuple[int, ...] = ()
    split: int | None = None

    @property
    def texts(self) -> list[int]:
        return sorted({*sum(self.captions, ()), *self.tag_lists, *self.single_tags})

    def item(self, cells: Sequence[Any]) -> Item:
        """One row as an item, whose id is empty if the row names no photo."""
        captions: tuple[str, ...] = ()
        for group in self.captions:
            for column in group:
                captions += texts_in(cells[column])
            if captions:
                break
        tags: tuple[str, ...] = ()
        for column in self.tag_lists:
            tags += texts_in(cells[column], separated=True)
        for column in self.single_tags:
            tags += texts_in(cells[column])
        split = None if self.split is None else split_name(text_of(cells[self.split]))
        return Item(text_of(cells[self.photo]), captions, tags, split)


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def find_columns(
    header: Sequence[str], options: ReadOptions, file: Path, *, photo: int | None = None
) -> Columns:
    """Reads a header. `photo` is that column's position, where the layout settles it."""
    keys = [heading_key(heading) for heading in header]
    shown = ", ".join(repr(heading[:40]) for heading in header[:20] if heading)

    def named(flag: str) -> tuple[int, ...]:
        name = options.get(flag)
        if name is None:
            return ()
        name = str(name)
        found = [i for i, heading in enumerate(header) if heading.strip() == name]
        found = found or [i for i, key in enumerate(keys) if key and key == heading_key(name)]
        if not found and name.isdecimal() and 1 <= int(name) <= len(header):
            found = [int(name) - 1]
        if not found:
            raise NoColumns(f"{file} has no column {name!r} for --{flag}. It has {shown}.")
        return tuple(found)

    photos = named("photo_column") if photo is None else (photo,)
    captions, tags, splits = named("caption_column"), named("tag_column"), named("split_column")
    taken = {*photos, *captions, *tags, *splits}

    def matching(pattern: str) -> tuple[int, ...]:
        return tuple(
            i for i, key in enumerate(keys) if i not in taken and re.fullmatch(pattern, key)
        )

    photos = photos or next(filter(None, map(matching, _PHOTO)), ())
    if not photos:
        raise NoColumns(f"{file}: which of {shown} names the photo? Say so with --photo_column.")
    split = next(iter(splits or matching("split")), None)
    if captions or tags:
        columns = Columns(photos[0], (captions,), tags, (), split)
    else:
        groups = tuple(filter(None, map(matching, _CAPTION)))
        columns = Columns(photos[0], groups, matching(_TAG_LIST), matching(_ONE_TAG), split)
    if not columns.texts:
        columns = Columns(photos[0], (), matching(_CLASS_LIST), matching(_ONE_CLASS), split)
    if not columns.texts:
        raise NoColumns(
            f"{file}: which of {shown} holds the text? "
            "Say so with --caption_column or --tag_column."
        )
    if len(photos) > 1:
        raise InputError(
            f"{file}: both {header[photos[0]]!r} and {header[photos[1]]!r} could name the photo. "
            "Choose one with --photo_column."
        )
    return columns


def text_of(value: Any) -> str:
    """A cell as text, which is empty for a missing value."""
    if isinstance(value, str):  # JSON can hold half of a surrogate pair, which cannot be printed.
        return (value if value.isascii() else value.encode(errors="replace").decode()).strip()
    if isinstance(value, float):  # pandas writes a missing cell as NaN, and the id 7 as 7.0.
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if isinstance(value, dict):
        inner = (value.get(key) for key in ("raw", "caption", "text", "name", "path"))
        return text_of(next((text for text in inner if isinstance(text, str)), None))
    return "" if value is None or isinstance(value, list) else str(value)


def texts_in(value: Any, *, separated: bool = False) -> tuple[str, ...]:
    """The texts of a cell that holds one or a list. `separated` also reads "dog, red car"."""
    if isinstance(value, str) and "[" in value:
        value = _as_list(value.strip())
    if isinstance(value, list):
        return tuple(filter(None, map(text_of, value)))
    text = text_of(value)
    if separated:
        return tuple(filter(None, map(str.strip, _TAG.findall(text))))
    return (text,) if text else ()


def _as_list(cell: str) -> list[str] | str:
    """The list in a cell such as `['a', 'b']`, which is how pandas saves one."""
    if not _LIST.fullmatch(cell):
        return cell
    try:
        with warnings.catch_warnings(action="ignore"):  # About escapes that Python does not know.
            return [ast.literal_eval(text.replace("\\/", "/")) for text in _STRING.findall(cell)]
    except (SyntaxError, ValueError):
        return cell
