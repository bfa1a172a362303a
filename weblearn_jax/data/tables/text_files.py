"""Text from files, gzipped or not, in UTF-8, UTF-16 or Windows-1252."""

import contextlib
import functools
import gzip
import io
import itertools
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, TextIO

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.limits import MAX_LINE_LENGTH

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")


def suffix_of(path: Path) -> str:
    """The suffix that tells the format: ".csv" for both `a.CSV` and `a.csv.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def decode(data: bytes) -> str:
    """The text of a small file. Raises UnicodeError if it is not text."""
    return data.decode(_encoding_of(io.BytesIO(data)))


@contextlib.contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Opens a file whose lines then all end in "\\n"; damage raises InputError."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            encoding = _encoding_of(file)
            file.seek(0)
            yield io.TextIOWrapper(file, encoding)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252 ({error}). Save it as UTF-8."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is cut short or is not gzip ({error}). Copy it again.") from error


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line's number, from 1, and its text without the line ending."""
    with open_text(path) as file:
        lines = iter(functools.partial(file.readline, MAX_LINE_LENGTH), "")
        for number, line in enumerate(lines, 1):
            if len(line) == MAX_LINE_LENGTH:
                raise InputError(
                    f"{path}, line {number}: over the limit of {MAX_LINE_LENGTH:,} characters "
                    "in a line. Put each record on a line of its own."
                )
            # Files that were joined end to end have byte-order marks in the middle.
            yield number, line.removeprefix("\ufeff").rstrip("\n\x1a")


def first_lines(path: Path) -> list[str]:
    """A few lines that are not blank, by which to tell the layout; none if it is not text."""
    try:
        return [line for _, line in itertools.islice(read_lines(path), 20) if line.strip()]
    except InputError:
        return []


def read_column(path: Path) -> list[str]:
    """A file of one value a line. Blank lines keep their places, except at the end."""
    values = [line.strip() for _, line in read_lines(path)]
    while values and not values[-1]:
        values.pop()
    return values


def _encoding_of(file: IO[bytes]) -> str:
    # ASCII reads the same in every encoding, so only the first block with more than that tells.
    telling = next((b for b in iter(lambda: file.read(1 << 16), b"") if not b.isascii()), None)
    if telling is None:
        return "utf-8"
    import chardet

    found = chardet.detect(telling + file.readline(1 << 16), include_encodings=_ENCODINGS)
    return found["encoding"] or "utf-8"
