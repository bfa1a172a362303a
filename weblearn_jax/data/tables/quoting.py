"""Splitting lines into cells, so that a stray quote never swallows the rows after it."""

import collections
import csv
import re
from collections.abc import Iterable, Iterator

from weblearn_jax.data.discovery.names import is_url, names_a_photo

_MOST_LINES_IN_A_ROW = 500
_KEY = re.compile(r'[^\s"\d]*+\d[^\s"]*+')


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
    taken = 0

    def one_row(first: str) -> Iterator[str]:
        """Hands `csv` lines as it asks for them. Stopping early makes it fail."""
        nonlocal taken
        yield first + "\n"
        kind = _kind_of_name(first, separator, photo_column)
        while taken < _MOST_LINES_IN_A_ROW:
            if taken == len(ahead):
                if (following := next(lines, None)) is None:
                    return
                ahead.append(following)
            line = ahead[taken][1]
            next_kind = _kind_of_name(line, separator, photo_column)
            if kind and next_kind == kind:
                return
            kind, taken = max(kind, next_kind), taken + 1
            yield line + "\n"

    while numbered := ahead.popleft() if ahead else next(lines, None):
        number, line = numbered
        if '"' not in line:
            yield number, line.split(separator)
            continue
        taken = 0
        cells = _parse(one_row(line), separator)
        for _ in range(taken if cells else 0):
            ahead.popleft()
        yield number, cells or _split_plainly(line, separator)


def _kind_of_name(line: str, separator: str, column: int) -> int:
    """How a line names a photo if it is a row by itself: 3 by file, 2 by URL, 1 by key, 0 not."""
    cells = _split_plainly(line, separator)
    if len(cells) <= max(column, 1):
        return 0
    if any(names_a_photo(cell) and not is_url(cell.strip()) for cell in cells[column:]):
        return 3
    name = cells[column].strip()
    if is_url(name):
        return 2
    return int(bool(_KEY.fullmatch(name)) or (separator == "\t" and name.isalpha()))


def _parse(lines: Iterable[str], separator: str) -> list[str] | None:
    """One row by the rules of CSV, or None if it breaks them."""
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return None


def _split_plainly(line: str, separator: str) -> list[str]:
    """Unquotes the cells that are well quoted, and takes every other quote as text."""
    cell = rf'[{separator}](?: *+"((?:[^"]|"")*+)" *+(?![^{separator}])|([^{separator}]*))'
    return [
        quoted.replace('""', '"') or bare for quoted, bare in re.findall(cell, separator + line)
    ]
