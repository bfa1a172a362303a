"""Splitting lines into cells, so that a stray quote never swallows the rows after it."""

import collections
import csv
import re
from collections.abc import Iterator

from weblearn_jax.data.names import is_media, is_url

_MOST_LINES_IN_A_ROW = 500
_QUOTED = re.compile(r'\s*"((?:[^"]|"")*+)"\s*')
_KEY = re.compile(r"\S*\d\S*")


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    return _parse([line], separator) or _split_plainly(line, separator)


def split_rows(
    lines: Iterator[tuple[int, str]], separator: str, photo_column: int
) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row, with the number of its first line.

    A quoted cell may run over several lines, unless two of them each name a photo: then its quotes
    were strays, and stay in the text.
    """
    ahead: collections.deque[tuple[int, str]] = collections.deque()

    def lines_from(first: str) -> Iterator[str]:
        yield first
        for index in range(_MOST_LINES_IN_A_ROW):
            if index == len(ahead):
                if (following := next(lines, None)) is None:
                    return
                ahead.append(following)
            yield ahead[index][1]

    while numbered := ahead.popleft() if ahead else next(lines, None):
        number, line = numbered
        if '"' not in line:
            yield number, line.split(separator)
            continue
        taken: list[str] = []
        cells = _parse(_one_row(lines_from(line), taken, separator, photo_column), separator)
        if cells:
            for _ in taken[1:]:
                ahead.popleft()
        yield number, cells or _split_plainly(line, separator)


def _one_row(
    lines: Iterator[str], taken: list[str], separator: str, photo_column: int
) -> Iterator[str]:
    """Hands over lines as they are asked for, and stops before a second that names a photo."""
    taken.append(next(lines))
    yield taken[0] + "\n"
    photo = _cell(taken[0], separator, photo_column)
    for line in lines:
        name = _cell(line, separator, photo_column)
        if photo and _is_like(name, photo, separator):
            return
        if is_media(name) or is_url(name):
            photo = name
        taken.append(line)
        yield line + "\n"


def _cell(line: str, separator: str, column: int) -> str:
    cells = line.split(separator)
    return cells[column].strip(' "') if len(cells) > max(column, 1) else ""


def _is_like(name: str, photo: str, separator: str) -> bool:
    """Whether `name` names a photo in the way that `photo` does."""
    if separator == "\t" or is_media(photo) or is_url(photo):
        return is_media(name) or is_url(name) or (separator == "\t" and bool(name))
    return bool(_KEY.fullmatch(name)) or (not _KEY.fullmatch(photo) and name.isalnum())


def _parse(lines: Iterator[str] | list[str], separator: str) -> list[str] | None:
    """One row by the rules of CSV, or None if it breaks them."""
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return None


def _split_plainly(line: str, separator: str) -> list[str]:
    """Unquotes the cells that are well quoted, and takes every other quote as text."""
    cell = re.compile(
        rf"(?:^|{re.escape(separator)})(?:{_QUOTED.pattern}(?![^{separator}])|([^{separator}]*))"
    )
    return [quoted.replace('""', '"') or plain for quoted, plain in cell.findall(line)]
