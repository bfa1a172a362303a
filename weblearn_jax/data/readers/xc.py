"""Extreme Classification text: `label,label feature:value ...`, after an optional `n d m`."""

import array
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.discovery.catalogue import Catalogue
from weblearn_jax.data.discovery.names import split_of_file
from weblearn_jax.data.discovery.pairing import require_one_set
from weblearn_jax.data.discovery.request import Request
from weblearn_jax.data.features import Features
from weblearn_jax.data.items import Item
from weblearn_jax.data.limits import MAX_DENSE_BYTES
from weblearn_jax.data.source import Source
from weblearn_jax.data.tables.text_files import first_lines, read_lines

_HEADER = re.compile(r"\s*(\d{1,18})\s+(\d{1,18})\s+\d+\s*")
_ROW = re.compile(r"((?:\s*+\d++(?!:),?)*+)((?:\s*+\d{1,18}:[-+.\deE]++)*+)\s*", re.ASCII)


class _Sparse(NamedTuple):
    labels: list[tuple[str, ...]]
    lengths: list[int]
    indices: np.ndarray
    values: np.ndarray
    width: int | None  # From the header.


def read(request: Request) -> Source | None:
    files = request.files_ending(".txt", ".svm", ".libsvm", ".dat", "")
    files = [file for file in files if _is_xc(first_lines(file)[:3])]
    if not files:
        return None
    require_one_set(request, files)
    parts = [_parse(file) for file in files]
    # Without a header, indices count from 1 as in LIBSVM, unless a 0 shows otherwise.
    base = int(all(part.width is None and part.indices.all() for part in parts))
    width = max(part.width or int(part.indices.max(initial=0)) + 1 - base for part in parts)
    count = sum(len(part.labels) for part in parts)
    if 4 * count * width > MAX_DENSE_BYTES:
        raise InputError(
            f"{request.path}: {count:,} rows of {width:,} features take {4 * count * width:,} "
            f"bytes as a dense table, over the limit of {MAX_DENSE_BYTES:,}. Reduce the features "
            "and save them as a feature store."
        )

    items, tables = [], []
    for file, part in zip(files, parts, strict=True):
        name = None if request.named_file else file.relative_to(request.path).as_posix()
        prefix, split = f"{name}/" if len(files) > 1 else "", name and split_of_file(name)
        items += [Item(f"{prefix}{row}", (), tags, split) for row, tags in enumerate(part.labels)]
        table = np.zeros((len(part.labels), width), np.float32)
        table[np.repeat(np.arange(len(table)), part.lengths), part.indices - base] = part.values
        tables.append(table)
    source = Catalogue(request.path, "Extreme Classification text", items)
    source.features = Features(tables)
    return source


def _is_xc(lines: list[str]) -> bool:
    return any(":" in line for line in lines) and all(map(_ROW.fullmatch, lines))


def _parse(file: Path) -> _Sparse:
    labels: list[tuple[str, ...]] = []
    lengths, indices, values = [], array.array("q"), array.array("f")
    header = None
    for number, line in read_lines(file):
        if not labels and not header and (header := _HEADER.fullmatch(line)):
            continue
        if not line.strip() and not (line and header and len(labels) < int(header[1])):
            continue  # A lone space is a row with no labels and no features.
        try:
            if not (row := _ROW.fullmatch(line)):
                raise ValueError
            numbers = row[2].replace(":", " ").split()
            indices.extend(map(int, numbers[::2]))
            values.extend(map(float, numbers[1::2]))
        except ValueError:
            raise InputError(
                f"{file}, line {number}: expected labels and features, as in `3,7 0:0.5 12:1`."
            ) from None
        labels.append(tuple(row[1].replace(",", " ").split()))
        lengths.append(len(numbers) // 2)

    width = int(header[2]) if header else None
    part = _Sparse(labels, lengths, np.asarray(indices), np.asarray(values), width)
    if header and int(header[1]) != len(labels):
        raise InputError(f"{file}: the header promises {header[1]} rows, but {len(labels)} follow.")
    if width is not None and (largest := part.indices.max(initial=0)) >= width:
        raise InputError(f"{file}: feature {largest} is past the header's {width}, counted from 0.")
    return part
