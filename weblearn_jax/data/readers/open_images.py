"""Open Images: a row for each label that was checked, whether it was found present or absent."""

import csv
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from weblearn_jax.data.discovery.pairing import pair
from weblearn_jax.data.discovery.request import Request
from weblearn_jax.data.items import Item, Note, Skip
from weblearn_jax.data.options import ReadOptions
from weblearn_jax.data.source import Source
from weblearn_jax.data.tables.columns import heading_key
from weblearn_jax.data.tables.delimited import delimited_rows
from weblearn_jax.data.tables.text_files import first_lines, read_lines

_COLUMNS = ReadOptions(
    photo_column="ImageID",
    tag_column="LabelName",
    caption_column="Confidence",
    tag_separator="none",
)


def read(request: Request) -> Source | None:
    files = [file for file in request.files_ending(".csv", ".tsv", ".txt") if _has_labels(file)]
    files = [file for file in files if "human" in file.name] or files
    return pair(request, "Open Images labels", files, lambda file: _rows(request, file))


def _has_labels(file: Path) -> bool:
    headers = (set(map(heading_key, re.split(r"[,;|\t]", line))) for line in first_lines(file))
    return any({"imageid", "labelname", "confidence"} <= header for header in headers)


def _rows(request: Request, file: Path) -> Iterator[Item | Skip]:
    lists = [other for other in request.beside(file) if "class-descriptions" in other.name]
    lines = (line for other in lists for _, line in read_lines(other))
    names = {row[0]: row[1] for row in csv.reader(lines) if len(row) > 1}
    if not names:
        yield Note(
            str(file), "the tags are codes. For names, put class-descriptions.csv beside it."
        )
    for row in delimited_rows(file, _COLUMNS):
        yield _label(row, names) if isinstance(row, Item) else row


def _label(row: Item, names: Mapping[str, str]) -> Item | Skip:
    try:
        is_present = float("".join(row.captions).replace(",", ".")) == 1
    except ValueError:
        return Skip(row.id, "label whose confidence is not a number")
    return Item(row.id, tags=tuple(names.get(code, code) for code in row.tags if is_present))
