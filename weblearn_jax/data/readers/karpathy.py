"""Karpathy and Fei-Fei's `dataset_*.json`: each image with its split and its sentences."""

import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from weblearn_jax.data.discovery.names import split_name
from weblearn_jax.data.discovery.pairing import pair
from weblearn_jax.data.discovery.request import Request
from weblearn_jax.data.items import Item, Skip
from weblearn_jax.data.source import Source
from weblearn_jax.data.tables.cells import text_of, texts_in
from weblearn_jax.data.tables.json_files import objects_in


def read(request: Request) -> Source | None:
    files = [file for file in request.files_ending(".json") if _is_karpathy(request.json(file))]
    return pair(request, "Karpathy JSON", files, lambda file: _rows(file, request.json(file)))


def _is_karpathy(document: Any) -> bool:
    return any({"filename", "sentences"} <= set(image) for image in objects_in(document, "images"))


def _rows(file: Path, document: Any) -> Iterator[Item | Skip]:
    for number, image in enumerate(objects_in(document, "images"), 1):
        if name := text_of(image.get("filename")):
            path = posixpath.join(text_of(image.get("filepath")), name)
            split = split_name(text_of(image.get("split")))
            yield Item(path, texts_in(image.get("sentences")), split=split)
        else:
            yield Skip(f"{file}, image {number}", "row that names no photo")
