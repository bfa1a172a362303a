"""A photo's text fields, and which of their contents a person wrote."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from weblearn_jax.data.words.text import normalise

# `tag` lists what it adds in `dc:relation`, which every tool keeps and ExifTool can import.
ADDED = "weblearn:"
ADDED_PARENT = "weblearn-parent:"  # Lightroom turns the parents of a keyword into keywords too.

_BOILERPLATE = re.compile(
    r"""((olympus|konica|minolta|sanyo|kodak|hp|pentax|fuji)[\w .-]*)?digital\ (still\ )?camera\W*
      | (?-i:[A-Z\d .-]+\ DIGITAL\ CAMERA) | sony\ dsc | samsung(\ csc)?
      | <.*(samsung|digimax|kenox|vluu).*> | exif_?jpeg\w* | lead\ technologies.* | dcim[\\/].*
      | (created|processed|edited|made)\ with\ (the\ )?(gimp|vsco|snapseed|picasa).*
      | default | untitled | my\ beautiful\ picture | camera | [\W_]*
      | _?(cof|dav|sdr|mde|ptr|btr|fbt|edf|[rb]?hdr(pl)?|nor|oznor|ozedf|dig|smart|vivi)  # Huawei
      | (_?(img|dsc[fn]?|dji|pxl|gopr|imgp|pict|mg|vid)[-_]?|p)\d{4}[\w-]*(\.\w{3,4})?  # File names
    """,
    re.IGNORECASE | re.VERBOSE,
)


class Fields(NamedTuple):
    """What one file says of a photo. For `keywords`, None is no such field."""

    description: str = ""
    title: str = ""
    keywords: Sequence[str] | None = None
    hierarchy: Sequence[str] = ()  # As "Animals|Mammals|Tiger".
    relations: Sequence[str] = ()
    damaged: Sequence[str] = ()  # The kinds of metadata that could not be read.


def is_boilerplate(text: str) -> bool:
    """Whether a camera or a program put this where a caption belongs."""
    return len(text) < 200 and bool(_BOILERPLATE.fullmatch(text))


def leaf(path: str) -> str:
    return path.rpartition("|")[2]


def marked(relations: Iterable[str], mark: str) -> set[str]:
    """The normalised keywords that bear this mark."""
    return {normalise(each.removeprefix(mark)) for each in relations if each.startswith(mark)}


def without_ours(
    keywords: Sequence[str], hierarchy: Sequence[str], relations: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The keywords and the paths that a person gave. Each path's last level is a keyword."""
    added = marked(relations, ADDED)
    automatic = [path for path in hierarchy if path.startswith("darktable|")]
    paths = [p for p in hierarchy if p not in automatic and normalise(leaf(p)) not in added]
    implied = (marked(relations, ADDED_PARENT) | _levels(automatic)) - _levels(paths)
    names: dict[str, str] = {}
    for name in (*keywords, *map(leaf, paths)):
        if name and (word := normalise(name)) not in added and word not in implied:
            names.setdefault(word, name)
    return tuple(names.values()), tuple(dict.fromkeys(path for path in paths if "|" in path))


def _levels(paths: Iterable[str]) -> set[str]:
    return {normalise(level) for path in paths for level in path.split("|")}
