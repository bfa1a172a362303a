"""The Unsplash data set: descriptions in `photos.csv000`, and keywords in `keywords.csv000`."""

import re
from pathlib import Path

from weblearn_jax.data.discovery.pairing import pair
from weblearn_jax.data.discovery.request import Request
from weblearn_jax.data.source import Source
from weblearn_jax.data.tables.delimited import delimited_rows
from weblearn_jax.data.tables.text_files import first_lines

_NAME = re.compile(r"(photos|keywords)\.[ct]sv\d*")


def read(request: Request) -> Source | None:
    files = [file for file in request.caption_files if _is_unsplash(file)]
    if len(files) < 2:
        return None  # One alone is a table like any other.
    return pair(
        request,
        "Unsplash",
        files,
        lambda file: delimited_rows(file, request.options),
        belong_together=True,
    )


def _is_unsplash(file: Path) -> bool:
    lines = first_lines(file) if _NAME.fullmatch(file.name) else []
    return bool(lines) and lines[0].lstrip('"').startswith("photo_id")
