"""Tables of photo names and text: CSV, TSV, JSON, JSON Lines and Parquet."""

import logging
from collections.abc import Iterator
from pathlib import Path

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.items import Item, Skip
from weblearn_jax.data.pairing import pair
from weblearn_jax.data.request import Request
from weblearn_jax.data.source import Source
from weblearn_jax.data.tables.columns import NoColumns
from weblearn_jax.data.tables.delimited import delimited_rows
from weblearn_jax.data.tables.json_files import document_rows, json_lines_rows, load_json
from weblearn_jax.data.tables.parquet import parquet_rows
from weblearn_jax.data.text_files import first_lines, suffix_of

_log = logging.getLogger(__name__)

_SPREADSHEETS = (".xlsx", ".xls", ".ods", ".numbers")
_MOST_NOTICES = 3


def read(request: Request) -> Source | None:
    return pair(request, "caption table", tables_of(request), lambda f: table_rows(request, f))


def tables_of(request: Request) -> list[Path]:
    """The caption files that are tables. Any other that looks like one gets a notice."""
    tables, complaints = [], []
    for file in request.caption_files:
        try:
            if request.is_meant(file) or any(
                isinstance(r, Item) for r in table_rows(request, file)
            ):
                tables.append(file)
        except NoColumns as complaint:
            if suffix_of(file) not in (".txt", ".json"):
                complaints.append(complaint)
        except InputError:
            if suffix_of(file) not in (".txt", ".json"):
                raise
    if not tables:
        for passed_over in complaints[:_MOST_NOTICES]:
            _log.warning("Not read as captions: %s", passed_over)
    return tables


def table_rows(request: Request, file: Path) -> Iterator[Item | Skip]:
    """A table's rows, with the photos' names as it gives them."""
    suffix, options = suffix_of(file), request.options
    if suffix in _SPREADSHEETS:
        raise InputError(f"{file} is a spreadsheet. Save it as CSV.")
    if suffix == ".parquet":
        return parquet_rows(file, options)
    if suffix not in (".json", ".jsonl", ".ndjson"):
        return delimited_rows(file, options)
    if suffix == ".json" and (document := request.json(file)) is not None:
        return document_rows(file, document, options)
    opening = next(iter(first_lines(file)), "").strip()
    if (
        opening in ("[", "{")
        or opening.startswith("[{")
        or (suffix == ".json" and opening[-1:] != "}")
    ):
        return document_rows(file, load_json(file), options)
    return json_lines_rows(file, options)
