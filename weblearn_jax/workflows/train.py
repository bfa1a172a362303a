"""Captioned photos to a classifier for every word."""

import collections
import logging
import os
from pathlib import Path
from typing import Unpack

import jax
import numpy as np
import psutil

from weblearn_jax.core.errors import InputError
from weblearn_jax.core.vectors import unit_rows
from weblearn_jax.data.options import ReadOptions
from weblearn_jax.data.source import Source
from weblearn_jax.data.words.vocabulary import read_words
from weblearn_jax.storage.checkpoint import Checkpoint
from weblearn_jax.storage.tagger import ModelLike, Tagger, check_destination, load_teachable, save
from weblearn_jax.workflows import hosts, memory, methods
from weblearn_jax.workflows.absorb import absorb
from weblearn_jax.workflows.consolidate import consolidate, open_text_encoder
from weblearn_jax.workflows.features import with_features
from weblearn_jax.workflows.inputs import SourceLike, features_for, opened, table_of
from weblearn_jax.workflows.settings import DEFAULT_METHOD, Settings
from weblearn_jax.workflows.training_set import TrainingSet, by_frequency, require_vocabulary

_log = logging.getLogger(__name__)


def train(
    source: SourceLike,
    out: str | os.PathLike | None = None,
    *,
    method: str = DEFAULT_METHOD,
    start_from: ModelLike | None = None,
    min_count: int | None = None,
    rank: int | None = None,
    ridge: float | None = None,
    epochs: int | None = None,
    linear: bool | None = None,
    encoder: str | None = None,
    text_encoder: str | None = None,
    seed: int | None = None,
    checkpoint_seconds: float = 120,
    **options: Unpack[ReadOptions],
) -> Tagger:
    """Learns a classifier for every word that is in `min_count` photos or more.

    Args:
        source: Captioned photos, which are embedded first, or a feature store.
        out: Where to save the model. Only an earlier model is replaced, and only on success.
        method: "ocl", or another name from the registry.
        start_from: A model to go on teaching. Its settings hold unless they are given here.
        min_count: 5 by default.
        rank: By default the full rank, up to 1,024.
        ridge: By default it is chosen by cross-validation.
        epochs: Passes over the photos, for a method that makes several.
        linear: Leave out the non-linear stage, which slows a search of many photos.
        encoder: For photos: a DINOv2 model's Hugging Face name or folder.
        text_encoder: A BERT sentence encoder's name or folder, or "none".
        seed: For the order of batches and the start of a method that has one.
        checkpoint_seconds: How often the pass is saved beside `out`, to resume after a crash.
        **options: How to read the source.
    """
    methods.find("train", method)
    if epochs is not None and method == DEFAULT_METHOD:
        _log.warning("--epochs has no effect on the method %s.", method)
    if start_from is not None and method != DEFAULT_METHOD:
        raise InputError(f"Only the method {DEFAULT_METHOD!r} can go on from a model.")
    check_destination(out)
    earlier = None if start_from is None else load_teachable(start_from)
    settings = (Settings(**earlier.settings["asked"]) if earlier else Settings()).updated(
        min_count=min_count,
        rank=rank,
        ridge=ridge,
        linear=linear,
        text_encoder=text_encoder,
        seed=seed,
        epochs=epochs,
    )
    checkpoint = Checkpoint(None if out is None else Path(out), checkpoint_seconds)
    photos = opened(source, options)
    if jax.process_count() > 1 and (photos.features is None or method != DEFAULT_METHOD):
        raise InputError("Several processes can train only the default method, on a feature store.")
    if photos.features is None and not earlier:  # Embedding is slow, so look at the text first.
        lists = read_words(photos)
        require_vocabulary(photos.path, lists.words, lists.counts, settings.min_count)
    if method == DEFAULT_METHOD:
        tagger = _by_sums(photos, encoder, earlier, settings, checkpoint)
    else:
        tagger = _by_method(method, with_features(photos, encoder), settings, checkpoint)
    with hosts.together():
        if out is not None and jax.process_index() == 0:
            save(tagger, out)
    checkpoint.discard()
    return tagger


def _by_sums(
    source: Source,
    encoder: str | None,
    earlier: Tagger | None,
    settings: Settings,
    checkpoint: Checkpoint,
) -> Tagger:
    text_encoder = open_text_encoder(settings)
    source = features_for(earlier, source, encoder) if earlier else with_features(source, encoder)
    lists, num_features = read_words(source), table_of(source).shape[1]
    require_vocabulary(source.path, lists.words, lists.counts, 1)
    memories = [earlier.memory] if earlier and earlier.memory else []

    totals = collections.Counter(dict(zip(lists.words, lists.counts.tolist(), strict=True)))
    for old in memories:
        totals.update(dict(zip(old.words, old.sums.word_counts.tolist(), strict=True)))
    words, counts = list(totals), np.array(list(totals.values()))
    require_vocabulary(source.path, words, counts, settings.min_count)
    tracked = memory.worth_tracking(words, counts, settings.min_count, num_features)
    _require_room(num_features, len(tracked))

    # The source's own words come first among the totals.
    data = TrainingSet(source, lists.within([words[i] for i in tracked if i < len(lists.words)]))
    fresh = absorb(data, earlier.memory if earlier else None, checkpoint)
    joined = memory.join([*memories, fresh], settings.min_count)
    spec = (earlier and earlier.encoder) or source.encoder
    return consolidate(joined, settings, spec, text_encoder)


def _by_method(method: str, source: Source, settings: Settings, checkpoint: Checkpoint) -> Tagger:
    from weblearn_jax.workflows import word_baselines  # The default method need not wait for it.

    lists, table = read_words(source), table_of(source)
    counts = lists.counts
    require_vocabulary(source.path, lists.words, counts, settings.min_count)
    known = by_frequency(lists.words, counts)[: np.count_nonzero(counts >= settings.min_count)]
    _require_room(table.shape[1], len(known))
    lists = lists.within([lists.words[index] for index in known])
    predictor = word_baselines.fit(method, TrainingSet(source, lists), settings, checkpoint)
    spread_out = table[:: -(-len(table) // memory.SAMPLE_PHOTOS)]
    return Tagger(
        method=method,
        words=lists.words,
        counts=counts[known],
        photos=len(table),
        mean_feature=np.asarray(unit_rows(spread_out)).mean(0),
        encoder=source.encoder,
        predictor=predictor,
        settings={"asked": settings._asdict()},
    )


def _require_room(num_features: int, num_words: int) -> None:
    """Refuses at once a run that would end, much later, out of memory."""
    needed = 4 * num_features * (8 * num_features + 4 * num_words)
    device = jax.local_devices()[0].memory_stats() or {}
    room = min(psutil.virtual_memory().total, device.get("bytes_limit", np.inf))
    if needed > room:
        raise InputError(
            f"{num_words:,} words of {num_features:,} features need about {needed / 1e9:,.1f} GB, "
            f"and this machine has {room / 1e9:,.1f}. Raise --min_count, or use fewer features."
        )
