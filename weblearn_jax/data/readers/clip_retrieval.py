"""clip-retrieval's output: `img_emb/img_emb_N.npy` beside `metadata/metadata_N.parquet`, by row."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.discovery.catalogue import Catalogue
from weblearn_jax.data.discovery.request import Request, refuse_other_captions
from weblearn_jax.data.features import Features
from weblearn_jax.data.items import Item, Note, Skip
from weblearn_jax.data.source import Source
from weblearn_jax.data.store.reading import map_features
from weblearn_jax.data.tables.parquet import parquet_rows

_ROUNDING = 2e-3  # Between two runs of an encoder in float16.


def read(request: Request) -> Source | None:
    if not request.is_folder or "img_emb" not in request.folder.listing().folders:
        return None
    vectors, tables = _parts(request, "img_emb", "npy"), _parts(request, "metadata", "parquet")
    if unpaired := sorted(vectors.keys() ^ tables.keys()):
        raise InputError(
            f"{(vectors | tables)[unpaired[0]]} has no partner: each img_emb/img_emb_N.npy needs "
            "its metadata/metadata_N.parquet."
        )
    if not vectors:
        return None
    refuse_other_captions(request.path, request.options)
    shards = {number: map_features(vectors[number]) for number in sorted(vectors)}
    if len(widths := {shard.shape[1] for shard in shards.values()}) > 1:
        raise InputError(f"{request.path}: its parts differ in feature size: {sorted(widths)}.")

    def rows_of(number: int) -> Iterator[Item | Skip]:
        rows = list(parquet_rows(tables[number], request.options, beside_features=True))
        if len(rows) != len(shards[number]):
            raise InputError(
                f"{vectors[number]} has {len(shards[number]):,} rows, but {tables[number]} has "
                f"{len(rows):,}. They are paired row by row, so the counts must be equal."
            )
        yield from rows

    features = Features(list(shards.values()))
    rows = itertools.chain.from_iterable(map(rows_of, shards))
    return by_row(request.path, "clip-retrieval embeddings", rows, features)


def by_row(path: Path, layout: str, rows: Iterable[Item | Skip], features: Features) -> Source:
    """A table's items, each with the features of its first row."""
    first_rows: dict[str, int] = {}
    source = Catalogue(path, layout, _keyed(rows, features, first_rows))
    source.features = features.select(np.fromiter(first_rows.values(), int))
    return source


def _parts(request: Request, name: str, suffix: str) -> dict[int, Path]:
    """Files by their number, whose padding varies."""
    parts: dict[int, Path] = {}
    for path in request.folder.walk():
        if match := re.fullmatch(rf"{name}/{name}_(\d+)\.{suffix}", path):
            file = request.path / path
            if parts.setdefault(int(match[1]), file) != file:
                raise InputError(
                    f"{file} and {parts[int(match[1])]} are the same part. Remove one."
                )
    return parts


def _keyed(
    rows: Iterable[Item | Skip], features: Features, first_rows: dict[str, int]
) -> Iterator[Item | Skip]:
    """Notes each id's first row. A repeated id with another vector is another photo."""
    number = -1
    for row in rows:
        number += not isinstance(row, Note)
        if isinstance(row, Item):
            first = first_rows.setdefault(row.id, number)
            if first != number and np.ptp(features[np.array([first, number])], 0).max() > _ROUNDING:
                row = row._replace(id=f"{row.id}#{number}")
                while first_rows.setdefault(row.id, number) != number:
                    row = row._replace(id=f"{row.id}#")
        yield row
