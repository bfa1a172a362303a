"""Photos to a feature store."""

import contextlib
import logging
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Unpack

import filelock

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.discovery.layouts import open_source
from weblearn_jax.data.in_memory import InMemory
from weblearn_jax.data.items import Item
from weblearn_jax.data.media.held import is_at_hand
from weblearn_jax.data.options import ReadOptions
from weblearn_jax.data.source import Source
from weblearn_jax.data.store.journal import Journal, digest
from weblearn_jax.data.store.manifest import MANIFEST, WORK_FOLDER, Manifest, read_manifest
from weblearn_jax.data.store.reading import open_store
from weblearn_jax.data.store.writing import fingerprinted_rows, write_store
from weblearn_jax.encoders.image_model import ImageModel
from weblearn_jax.workflows.embedding import Embedded, encoder_key, stamp_items

_log = logging.getLogger(__name__)


def embed(
    source: str | os.PathLike | InMemory,
    out: str | os.PathLike,
    *,
    encoder: str | os.PathLike | None = None,
    shard: str | tuple[int, int] | None = None,
    **options: Unpack[ReadOptions],
) -> Source:
    """Embeds a source's photos and writes them, with their captions, as a feature store.

    Run again after an interruption or after the source has changed, it embeds only what is new.

    Args:
        source: A photo folder, a caption file or WebDataset shards.
        out: A new or empty folder, or an earlier store of this source, which is replaced.
        encoder: A SigLIP or DINOv2 model's Hugging Face name or folder. By default that of the
            store at `out`, or else SigLIP 2.
        shard: "I/N" or (I, N), to take one of N parts. Count the parts from 0 or from 1.
        **options: How to read the source.

    Returns:
        The store, whose `skipped` says what was left out.
    """
    folder = Path(out)
    index, count = _parse_shard(shard)
    part = f"{index}/{count}" if count > 1 else None
    earlier = _earlier_store(folder, part)  # A wrong `out` is refused before the source is read.
    photos = open_source(source, **options)
    items = _items_to_embed(photos, index, count)
    model = ImageModel(encoder or (earlier.encoder.name if earlier and earlier.encoder else None))

    with _working_in(folder) as work:
        journal = Journal(work / encoder_key(model.spec), model.num_features)
        stamps = stamp_items(items)
        earlier = _earlier_store(folder, part)
        if earlier:
            _require_same_source(folder, photos.path, items)
        if earlier and earlier.encoder and earlier.encoder.matches(model.spec):
            _carry_over(folder, earlier, stamps, journal)
        embedded = Embedded(photos, items, stamps, journal, model)
        fingerprints = [digest(stamp) for stamp in embedded.stamps]
        write_store(folder, embedded.usable, embedded.features, fingerprints, model.spec, part)
        embedded.report_skips(folder)
        store = open_store(folder)
    store.skipped = embedded.skipped
    return store


def _parse_shard(shard: str | tuple[int, int] | None) -> tuple[int, int]:
    text = "/".join(map(str, shard)) if isinstance(shard, tuple) else shard
    match = re.fullmatch(r"(\d+)/([1-9]\d*)", "0/1" if text is None else text)
    if not match or int(match[1]) > int(match[2]):
        raise InputError(f"--shard {text}: expected I/N with I at most N, such as 1/4.")
    return int(match[1]) % int(match[2]), int(match[2])


def _items_to_embed(source: Source, index: int, count: int) -> list[Item]:
    if source.features is not None:
        raise InputError(
            f"{source.path} already holds features ({source.layout}), so there is nothing to "
            "embed. Give it to `weblearn train` as it is."
        )
    if count == 1:
        return list(source.items())
    # By id and not by position, so that machines agree even if each lacks some of the photos.
    items = [item for item in source.items() if int(digest(item.id), 16) % count == index]
    if not items:
        raise InputError(f"{source.path}: no photo falls in this part of {count}. Use fewer parts.")
    return items


def _earlier_store(folder: Path, part: str | None) -> Manifest | None:
    """The store that would be replaced. Refuses a folder that is not ours to write in."""
    if (folder / MANIFEST).exists():
        manifest = read_manifest(folder)
        if part not in (None, manifest.part):
            held = "another part" if manifest.part else "the whole"
            raise InputError(
                f"{folder} holds {held} of a source, which this part would replace. "
                "Give each --shard its own --out."
            )
        return manifest
    taken = folder.exists() and (not folder.is_dir() or any(folder.iterdir()))
    if taken and not (folder / WORK_FOLDER).is_dir():
        raise InputError(
            f"{folder} exists and is not a store written by `weblearn embed`, so it is left as it "
            "is. Give --out a new or empty folder."
        )
    return None


def _require_same_source(folder: Path, source: Path, items: Sequence[Item]) -> None:
    """A store may be all that is left of its photos, so another source must not replace it."""
    try:
        held = set(open_store(folder).ids())
    except InputError:
        return  # Embedding again is how a damaged store is mended.
    lost = held - {item.id for item in items if is_at_hand(item.media)}
    if 2 * len(lost) > len(held):
        raise InputError(
            f"{source} lacks {len(lost):,} of the {len(held):,} photos in {folder}, such as "
            f"{min(lost)!r}, so that store is left as it is. Delete it, or give another --out."
        )
    if lost:
        _log.warning("Dropping %s photos that %s no longer has.", f"{len(lost):,}", source)


@contextlib.contextmanager
def _working_in(folder: Path) -> Iterator[Path]:
    """Yields the store's work folder, locked. After a failure it stays if it holds any work."""
    work, is_new = folder / WORK_FOLDER, not folder.exists()
    work.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(work / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"Another `weblearn embed` is writing to {folder}. Wait for it, or give another --out."
        ) from None
    with lock:
        try:
            yield work
        except BaseException:
            if not any(path.stat().st_size for path in work.glob("*/*")):
                shutil.rmtree(work, ignore_errors=True)
                if is_new and not any(folder.iterdir()):
                    folder.rmdir()
            raise
        shutil.rmtree(work, ignore_errors=True)


def _carry_over(folder: Path, earlier: Manifest, stamps: Sequence[str], journal: Journal) -> None:
    """Copies the features of unchanged photos from the store that is being replaced."""
    wanted = {digest(stamp): stamp for stamp in stamps if stamp not in journal}
    for fingerprints, table in fingerprinted_rows(folder, earlier):
        rows = [row for row, fingerprint in enumerate(fingerprints) if fingerprint in wanted]
        journal.add([wanted[fingerprints[row]] for row in rows], table[rows])
