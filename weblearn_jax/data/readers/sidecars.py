"""A .txt or .json beside each photo, as in img2dataset's `files` output."""

import collections
import functools
from collections.abc import Iterator
from pathlib import Path

from weblearn_jax.data.discovery.catalogue import Catalogue
from weblearn_jax.data.discovery.names import as_id, split_of_folder
from weblearn_jax.data.discovery.request import Request
from weblearn_jax.data.items import Item, Skip
from weblearn_jax.data.progress import progress_bar
from weblearn_jax.data.samples import TextFile, with_text
from weblearn_jax.data.source import Source


def read(request: Request) -> Source | None:
    if request.named_file or not request.sidecars.owners:
        return None
    source = Catalogue(request.path, "captions beside photos", _rows(request))
    # JSON that holds only a camera's settings leaves the text to the folders' names.
    has_text = any(item.captions or item.tags for item in source.items())
    return source if has_text or source.skipped else None


def _rows(request: Request) -> Iterator[Item | Skip]:
    folder, photo_folder = request.folder, request.photo_folder
    texts: dict[str, dict[str, TextFile]] = collections.defaultdict(dict)
    for path, photos in request.sidecars.owners.items():
        if len(photos) > 1:
            yield Skip(as_id(path), "caption whose name fits several photos")
        else:
            file = TextFile(as_id(path), functools.partial(_read, folder.root, path))
            texts[photos[0]][path.rpartition(".")[2].lower()] = file
    yield from (Skip(as_id(path), "caption with no photo") for path in request.sidecars.orphans)
    yield from folder.skipped

    for path in progress_bar("Reading", None, photo_folder.photos):
        photo = Item(as_id(path), split=split_of_folder(path), media=photo_folder.media(path))
        yield from with_text(photo, texts.pop(path, {}), request.options)


def _read(root: Path, path: str, limit: int) -> bytes:
    file = root / path
    with file.open("rb") as opened:
        return opened.read(min(limit, file.stat().st_size))
