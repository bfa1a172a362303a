"""Parquet tables, read a batch at a time and only in the columns that matter."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.items import Item, Skip
from weblearn_jax.data.options import ReadOptions
from weblearn_jax.data.tables.columns import Columns, NoColumns, find_columns


def parquet_rows(
    file: Path, options: ReadOptions, *, beside_features: bool = False
) -> Iterator[Item | Skip]:
    """One item or one skip for each row. A table `beside_features` may have no text."""
    import pyarrow
    import pyarrow.parquet

    opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
    with opener(file, "rb") as opened:
        try:
            table = pyarrow.parquet.ParquetFile(opened, buffer_size=1 << 20, pre_buffer=False)
            yield from _rows(file, table, options, beside_features)
        except (pyarrow.ArrowException, OSError, EOFError, UnicodeError, zlib.error) as error:
            raise InputError(
                f"{file} is cut short or is not Parquet ({str(error).strip()!r}). Copy it again."
            ) from error


def _rows(
    file: Path, table: Any, options: ReadOptions, beside_features: bool
) -> Iterator[Item | Skip]:
    header = table.schema_arrow.names
    try:
        columns = find_columns(header, options, file)
    except NoColumns:
        if not beside_features or "image_path" not in header or options.get("caption_column"):
            raise
        columns = Columns(header.index("image_path"))
    wanted = {header[i] for i in (columns.photo, *columns.texts, columns.split) if i is not None}
    # img2dataset keeps a row for each download that failed.
    logs_downloads = {"status", "error_message"} <= set(header)
    if logs_downloads:
        wanted.add("status")
    paths = [path for path in _leaf_paths(table) if path.split(".")[0] in wanted or path in wanted]

    number = 0
    for batch in table.iter_batches(batch_size=4096, columns=paths, use_threads=False):
        read, blank = batch.to_pydict(), [None] * batch.num_rows
        statuses = read["status"] if logs_downloads else blank
        for status, *cells in zip(statuses, *(read.get(n, blank) for n in header), strict=True):
            number += 1
            item = columns.item(cells)
            if status not in (None, "success") and not beside_features:
                yield Skip(item.id, "img2dataset could not download it")
            else:
                yield item if item.id else Skip(f"{file}, row {number}", "row that names no photo")


def _leaf_paths(table: Any) -> list[str]:
    """Every column, but without the photos' bytes that Hugging Face nests beside their names."""
    return [column.path for column in table.schema if not column.path.endswith(".bytes")]
