"""Features for any source, so that every command can take photos directly."""

import logging
import os

import filelock

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.cache import cache_folder
from weblearn_jax.data.source import Source
from weblearn_jax.data.store.journal import Journal, digest
from weblearn_jax.encoders.image_model import ImageModel, encoder_spec
from weblearn_jax.workflows.embedding import Embedded, by_reason, encoder_key, stamp_items

_log = logging.getLogger(__name__)


def with_features(source: Source, encoder: str | os.PathLike | None = None) -> Source:
    """The source itself if it has features; otherwise its usable items, embedded.

    Features are cached, so a later call embeds only the photos that are new or changed. Skipped
    photos are logged, and are in the result's `skipped` after those of the reader.

    Args:
        source: An open source.
        encoder: A DINOv2 model's Hugging Face name or folder; `DEFAULT_ENCODER` if None.
    """
    if source.features is not None:
        own = source.encoder
        if own and encoder not in (None, own.name) and not own.matches(encoder_spec(encoder)):
            raise InputError(
                f"{source.path} holds features from {own.name}, not from {encoder}. "
                "Leave out --encoder, or embed the photos again."
            )
        if source.skipped and not isinstance(source, Embedded):
            _log.warning("Skipped %s:%s", f"{len(source.skipped):,}", by_reason(source.skipped))
        return source
    items = list(source.items())
    model = ImageModel(encoder)
    folder = cache_folder("features") / f"{digest(str(source.path.resolve()))}-{encoder_key(model)}"
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder / "lock"):  # A second command waits, then finds the work done.
        journal = Journal(folder, model.num_features)
        stamps = stamp_items(items)
        journal.prune(set(stamps))
        embedded = Embedded(source, items, stamps, journal, model)
        embedded.report_skips(folder)
    return embedded
