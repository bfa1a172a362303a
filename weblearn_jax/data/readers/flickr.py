"""The token files of Flickr8k and Flickr30k, `name.jpg#0<TAB>caption`, with their split lists."""

import re
from collections.abc import Iterator
from pathlib import Path

from weblearn_jax.data.discovery.names import NUMBERED_PHOTO
from weblearn_jax.data.discovery.pairing import pair
from weblearn_jax.data.discovery.request import Request
from weblearn_jax.data.items import Item, Skip
from weblearn_jax.data.source import Source
from weblearn_jax.data.tables.delimited import delimited_rows
from weblearn_jax.data.tables.text_files import first_lines, read_lines

_SPLIT_LIST = re.compile(r"Flickr_?8k\.(\w+)Images\.txt", re.IGNORECASE)


def read(request: Request) -> Source | None:
    files = request.files_ending(".txt", ".token", ".tsv", ".csv")
    files = [file for file in files if any(map(NUMBERED_PHOTO.search, first_lines(file)))]
    files = [file for file in files if "lemma" not in file.name] or files
    return pair(request, "Flickr captions", files, lambda file: _rows(request, file))


def _rows(request: Request, file: Path) -> Iterator[Item | Skip]:
    splits = {
        name.strip(): listed[1].lower()
        for neighbour in request.beside(file)
        if (listed := _SPLIT_LIST.fullmatch(neighbour.name))
        for _, name in read_lines(neighbour)
    }
    for row in delimited_rows(file, request.options):
        if isinstance(row, Item):
            name = re.sub(r"(?<=.)#\d+$", "", row.id)
            row = row._replace(id=name, split=row.split or splits.get(name))
        yield row
