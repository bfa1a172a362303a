"""Opening a source, whatever its layout."""

import itertools
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Unpack

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.discovery.catalogue import Catalogue
from weblearn_jax.data.discovery.request import Request, refuse_other_captions
from weblearn_jax.data.options import ReadOptions
from weblearn_jax.data.readers import (
    clip_retrieval,
    coco,
    flickr,
    karpathy,
    nus_wide,
    photos,
    sbu,
    shards,
    sidecars,
    table,
    xc,
)
from weblearn_jax.data.selection import OneSplit
from weblearn_jax.data.source import Source
from weblearn_jax.data.store.reading import is_store, open_store

__all__ = ["LAYOUTS", "ReadOptions", "open_source"]

_log = logging.getLogger(__name__)

_MOST_NOTICES = 3

# The first reader that knows the source gets it, so the particular come before the general.
LAYOUTS: tuple[Callable[[Request], Source | None], ...] = (
    photos.read_one,
    clip_retrieval.read,
    shards.read,
    nus_wide.read,
    coco.read,
    karpathy.read,
    sbu.read,
    flickr.read,
    xc.read,
    table.read,
    sidecars.read,
    photos.read,
)


def open_source(path: str | os.PathLike, **options: Unpack[ReadOptions]) -> Source:
    """Opens photos with captions, a caption file, shards, a feature store or `tfds:NAME`.

    Raises:
        InputError: If the source is missing, empty, ambiguous or damaged beyond reading.
    """
    if unknown := options.keys() - ReadOptions.__annotations__.keys():
        raise TypeError(f"open_source() got unexpected options: {', '.join(sorted(unknown))}")
    path, split = Path(path), options.get("split")
    if str(path).startswith("tfds:"):
        from weblearn_jax.data.tfds.prepared import open_prepared  # TFDS is slow to import.

        return open_prepared(str(path).removeprefix("tfds:"), options)
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder.")
    if not path.is_dir() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save it to a file first.")
    if is_store(path):
        refuse_other_captions(path, options)
        return open_store(path, split)
    source = _first_layout(Request(path, options))
    _check_splits(source, split)
    return OneSplit(source, split) if split else source


def _first_layout(request: Request) -> Source:
    try:
        source = next(filter(None, (read(request) for read in LAYOUTS)), None)
    finally:  # These may be the cause of an error.
        for reason in itertools.islice(request.passed_over.values(), _MOST_NOTICES):
            _log.warning("Not read as captions: %s", reason)
    if source and next(source.items(), None):
        return source
    skipped = source.skipped if source else request.photo_folder.skipped
    cause = (
        f" {len(skipped):,} skipped; first {skipped[0].where!r}: {skipped[0].reason}."
        if skipped
        else ""
    )
    raise InputError(f"{request.path} holds no photos, captions or features.{cause}")


def _check_splits(source: Source, split: str | None) -> None:
    if not isinstance(source, Catalogue) or not source.in_two_splits:
        return
    problem = (
        f"{source.path} puts {len(source.in_two_splits):,} of its photos in more than one split, "
        f"such as {next(iter(source.in_two_splits))!r}."
    )
    if split:
        raise InputError(f"{problem} Give all the rows of a photo the same split.")
    _log.warning("%s They are read as having none.", problem)
