"""Captioned photos to a classifier for every word."""

import collections
import dataclasses
import logging
import os
from pathlib import Path
from typing import Unpack

import jax
import numpy as np
import psutil

from weblearn_jax.core.errors import InputError
from weblearn_jax.core.types import Predictor
from weblearn_jax.data.keywords.spelling import keyword_spellings
from weblearn_jax.data.options import ReadOptions
from weblearn_jax.data.signature import Signature
from weblearn_jax.data.source import Source
from weblearn_jax.data.words.vocabulary import WordLists, read_words
from weblearn_jax.encoders import DEFAULT_ENCODER
from weblearn_jax.encoders.image_model import encoder_spec, has_text_tower
from weblearn_jax.storage.checkpoint import Checkpoint
from weblearn_jax.storage.tagger import ModelLike, Tagger, check_destination, load_teachable, save
from weblearn_jax.tagging import memory
from weblearn_jax.tagging.common_words import COMMON_WORDS
from weblearn_jax.tagging.solve import text_alone
from weblearn_jax.workflows import hosts, methods, text_models
from weblearn_jax.workflows.absorb import absorb
from weblearn_jax.workflows.consolidate import consolidate
from weblearn_jax.workflows.features import with_features
from weblearn_jax.workflows.inputs import SourceLike, features_for, opened, table_of
from weblearn_jax.workflows.settings import DEFAULT_METHOD, ZERO_SHOT, Settings
from weblearn_jax.workflows.training_set import TrainingSet, photos_needed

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
        encoder: A SigLIP or DINOv2 model's Hugging Face name or folder. It embeds photos, and for
            a plain store says which encoder made it.
        text_encoder: For an encoder with no text tower, a BERT sentence encoder's name or folder.
            "none" learns from the captions alone.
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
    if method == ZERO_SHOT:
        tagger = _by_text_alone(with_features(photos, encoder), settings)
    elif method == DEFAULT_METHOD:
        tagger = _by_sums(photos, encoder, earlier, settings, checkpoint)
    else:
        if photos.features is None:  # Embedding is slow, so look at the text first.
            _vocabulary(photos, read_words(photos), settings)
        tagger = _by_method(method, with_features(photos, encoder), settings, checkpoint)
    spellings = keyword_spellings(photos.items(), tagger.words)
    tagger = dataclasses.replace(
        tagger, spellings=spellings | (earlier.spellings if earlier else {})
    )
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
    spec = earlier.encoder if earlier else None
    if source.features is None and not earlier:  # Embedding is slow, so look at the text first.
        lists = read_words(source)
        photos_needed(source.path, lists.words, lists.counts, 1)
        spec = encoder_spec(encoder)
        has_tower = has_text_tower(spec)
        photos_needed(source.path, lists.words, lists.counts, settings.min_count, has_tower)
    source = features_for(earlier, source, encoder) if earlier else with_features(source, encoder)
    spec = source.encoder if encoder else spec or source.encoder
    text_model = text_models.for_training(settings, spec)
    lists, num_features = read_words(source), table_of(source).shape[1]
    photos_needed(source.path, lists.words, lists.counts, 1)
    memories = [earlier.memory] if earlier and earlier.memory else []

    totals = collections.Counter(dict(zip(lists.words, lists.counts.tolist(), strict=True)))
    for old in memories:
        totals.update(dict(zip(old.words, old.sums.word_counts.tolist(), strict=True)))
    words, counts = list(totals), np.array(list(totals.values()))
    has_tower = bool(text_model and text_model.is_tower)
    photos_needed(source.path, words, counts, settings.min_count, has_tower)
    tracked = memory.worth_tracking(words, counts, settings.min_count, num_features)
    _require_room(num_features, len(tracked))

    # The source's own words come first among the totals.
    data = TrainingSet(source, lists.within([words[i] for i in tracked if i < len(lists.words)]))
    fresh = absorb(data, earlier.memory if earlier else None, checkpoint)
    joined = memory.join([*memories, fresh], settings.min_count)
    return consolidate(joined, settings, spec, text_model)


def _by_method(method: str, source: Source, settings: Settings, checkpoint: Checkpoint) -> Tagger:
    from weblearn_jax.workflows import word_baselines  # The default method need not wait for it.

    lists = _vocabulary(source, read_words(source), settings)
    _require_room(table_of(source).shape[1], len(lists.words))
    predictor = word_baselines.fit(method, TrainingSet(source, lists), settings, checkpoint)
    return _without_memory(method, source, lists, predictor, settings)


def _by_text_alone(source: Source, settings: Settings) -> Tagger:
    """Captions only give it its vocabulary. Without them, that is `COMMON_WORDS`."""
    if not (source.encoder and has_text_tower(source.encoder)):
        made = f"comes from {source.encoder.name}" if source.encoder else "records no encoder"
        raise InputError(
            f"The method {ZERO_SHOT} needs an encoder with a text tower, such as "
            f"{DEFAULT_ENCODER}, and {source.path} {made}. Name one with --encoder."
        )
    for flag in ("rank", "ridge", "linear", "text_encoder", "epochs"):
        if getattr(settings, flag):
            _log.warning("--%s has no effect on the method %s.", flag, ZERO_SHOT)
    lists = read_words(source)
    if lists.counts.max(initial=0) >= settings.min_count:
        lists = _vocabulary(source, lists, settings)
    else:
        lists = lists.within(list(dict.fromkeys([*lists.words, *COMMON_WORDS])))
    classifier, lexicon, _ = text_alone(text_models.open_tower(source.encoder), lists.words)
    tagger = _without_memory(ZERO_SHOT, source, lists, classifier, settings)
    return dataclasses.replace(tagger, lexicon=lexicon)


def _vocabulary(source: Source, lists: WordLists, settings: Settings) -> WordLists:
    """The lists with only the words that are common enough, the commonest first."""
    counts = lists.counts
    least = photos_needed(source.path, lists.words, counts, settings.min_count)
    known = memory.by_frequency(lists.words, counts)[: np.count_nonzero(counts >= least)]
    return lists.within([lists.words[index] for index in known])


def _without_memory(
    method: str, source: Source, lists: WordLists, predictor: Predictor, settings: Settings
) -> Tagger:
    signature = Signature.of(table_of(source))
    return Tagger(
        method=method,
        words=lists.words,
        counts=lists.counts,
        photos=len(table_of(source)),
        mean_feature=signature.mean,
        feature_power=signature.power,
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
