"""The token files of Flickr8k and Flickr30k, `name.jpg#0<TAB>caption`, with their split lists."""

import re
from collections.abc import Iterator
from pathlib import Path

from weblearn_jax.data.items import Item, Skip
from weblearn_jax.data.pairing import pair
from weblearn_jax.data.request import Request
from weblearn_jax.data.source import Source
from weblearn_jax.data.tables.columns import texts_in
from weblearn_jax.data.text_files import first_lines, read_lines

_ROW = re.compile(r"([^\t,;|#]+\.\w+)#\d+(?:\s(.*))?")
_SPLIT_LIST = re.compile(r"Flickr_?8k\.(\w+)Images\.txt", re.IGNORECASE)


def read(request: Request) -> Source | None:
    files = request.files_ending(".txt", ".token", ".tsv")
    files = [file for file in files if _is_token_file(first_lines(file))]
    files = [file for file in files if "lemma" not in file.name] or files
    return pair(request, "Flickr captions", files, lambda file: _rows(file, request.beside(file)))


def _is_token_file(lines: list[str]) -> bool:
    return any("\t" in line and _ROW.fullmatch(line.strip()) for line in lines)


def _rows(file: Path, neighbours: list[Path]) -> Iterator[Item | Skip]:
    splits = {
        name.strip(): listed[1].lower()
        for neighbour in neighbours
        if (listed := _SPLIT_LIST.fullmatch(neighbour.name))
        for _, name in read_lines(neighbour)
    }
    for number, line in read_lines(file):
        if row := _ROW.fullmatch(line.strip()):
            yield Item(row[1], texts_in(row[2]), split=splits.get(row[1]))
        elif line.strip():
            yield Skip(f"{file}, line {number}", "row that names no photo")
