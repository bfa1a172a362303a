"""COCO JSON: `annotations` joined to `images` on the image's id."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.discovery.pairing import pair
from weblearn_jax.data.discovery.request import Request
from weblearn_jax.data.items import Item, Skip
from weblearn_jax.data.source import Source
from weblearn_jax.data.tables.cells import text_of, texts_in
from weblearn_jax.data.tables.json_files import objects_in


def read(request: Request) -> Source | None:
    files = request.files_ending(".json")
    # The folder also holds instances_*.json, which are large and name objects only.
    files = [file for file in files if file.name.startswith("captions")] or files
    files = [file for file in files if _is_coco(request.json(file))]
    return pair(request, "COCO JSON", files, lambda file: _rows(file, request.json(file)))


def _is_coco(document: Any) -> bool:
    return bool(objects_in(document, "images")) and "annotations" in document


def _rows(file: Path, document: Any) -> Iterator[Item | Skip]:
    names: dict[str, str] = {}
    for number, image in enumerate(objects_in(document, "images"), 1):
        key, name = text_of(image.get("id")), text_of(image.get("file_name"))
        if not key or not name:
            yield Skip(f"{file}, image {number}", "image without an id or a file_name")
        elif names.setdefault(key, name) != name:
            raise InputError(f"{file} gives the id {key!r} to both {names[key]!r} and {name!r}.")
        else:
            yield Item(name)

    categories = {text_of(c.get("id")): c.get("name") for c in objects_in(document, "categories")}
    for number, annotation in enumerate(objects_in(document, "annotations"), 1):
        if photo := names.get(text_of(annotation.get("image_id"))):
            category = categories.get(text_of(annotation.get("category_id")))
            yield Item(photo, texts_in(annotation.get("caption")), texts_in(category))
        else:
            yield Skip(f"{file}, annotation {number}", "annotation whose image_id is not listed")
