"""Trains a kernel classifier for each of a few chosen words."""

import functools
import os
from collections.abc import Sequence
from typing import Unpack

import numpy as np
from tqdm import tqdm

from weblearn_jax import mil
from weblearn_jax.core.errors import InputError
from weblearn_jax.core.vectors import unit_rows
from weblearn_jax.data.source import Source
from weblearn_jax.data.sources import ReadOptions, open_source
from weblearn_jax.data.text import item_words, normalise
from weblearn_jax.storage.tagger import Tagger, check_destination, save
from weblearn_jax.workflows.concept_methods import METHODS, choose_method
from weblearn_jax.workflows.features import with_features
from weblearn_jax.workflows.relevance import find_concepts

_SAMPLE = 1024  # Photos that stand for a whole source, where only a mean over it is needed.
_BLOCK = 256


def concepts(
    source: str | os.PathLike,
    words: str | Sequence[str],
    out: str | os.PathLike | None = None,
    *,
    method: str | None = None,
    target: str | os.PathLike | None = None,
    target_split: str | None = None,
    paper: bool = False,
    encoder: str | None = None,
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> Tagger:
    """Learns each word from the photos whose captions have it and from those whose do not.

    Args:
        source: Captioned photos or a feature store.
        words: A list, or one string with commas.
        out: Where to save the model, if anywhere.
        method: A name in `METHODS`; smil_pi by default, or smil_pi_da with a target.
        target: Photos like those that will be scored. Their captions are not used.
        target_split: Keeps only this split of the target.
        paper: Follows the paper's protocol and fixed settings instead of tuning.
        encoder: Embeds photos, where the source has no features.
        seed: Of the draw of irrelevant photos.
        **options: How to read the source.
    """
    method = choose_method(method, target is not None)
    wanted = _distinct_words(words)
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    if target_split and target is None:
        raise InputError("--target_split names a part of the target: give --target too.")
    check_destination(out)

    opened = open_source(source, **options)
    opened_target = None if target is None else open_source(target, split=target_split)
    found = _find(opened, wanted, seed)  # Before embedding, so that a mistyped word fails at once.
    if opened.features is None:
        opened = with_features(opened, encoder or _encoder_name(opened_target))
        found = _find(opened, wanted, seed)  # Unreadable photos have dropped out.
    target_features = _target_features(opened_target, opened, encoder) if opened_target else None

    recipe = mil.Recipe()
    texts = _texts(opened, found, recipe.max_relevant)
    photos = mil.Photos(functools.partial(_unit_features, opened), texts.__getitem__)
    with tqdm(total=len(found), unit="word", disable=None) as progress:
        predictor, outcomes = mil.train_concepts(
            photos,
            found,
            METHODS[method],
            None if paper else recipe,
            target_features,
            progress.update,
        )

    assert opened.features is not None
    tagger = Tagger(
        method=method,
        words=wanted,
        counts=np.array([len(concept.relevant) for concept in found]),
        photos=len(opened.features),
        mean_feature=_sample(opened).mean(0),
        encoder=opened.encoder,
        predictor=predictor,
        settings={"paper": paper, "seed": seed, "words": [each._asdict() for each in outcomes]},
    )
    if out is not None:
        save(tagger, out)
    return tagger


def _distinct_words(words: str | Sequence[str]) -> list[str]:
    given = words.split(",") if isinstance(words, str) else words
    distinct = list(dict.fromkeys(filter(None, map(normalise, given))))
    if not distinct:
        raise InputError("No words were given. Name some, as in --words dog,beach.")
    return distinct


def _find(source: Source, words: list[str], seed: int) -> list[mil.Concept]:
    return find_concepts(map(item_words, source.items()), words, seed, source.path)


def _texts(source: Source, found: list[mil.Concept], max_relevant: int) -> dict[int, list[str]]:
    """The words of the photos that training can use, which a large source has few of."""
    usable = {row for c in found for row in [*c.relevant[:max_relevant], *c.irrelevant]}
    return {row: item_words(item) for row, item in enumerate(source.items()) if row in usable}


def _encoder_name(source: Source | None) -> str | None:
    return source.encoder.name if source and source.encoder else None


def _target_features(target: Source, source: Source, encoder: str | None) -> np.ndarray:
    if target.features is None and not (encoder or source.encoder):
        raise InputError(
            f"{source.path} does not record its encoder, so the photos in {target.path} cannot "
            "be embedded to match. Name it with --encoder, or give a feature store as the target."
        )
    target = with_features(target, encoder or _encoder_name(source))
    assert source.features is not None and target.features is not None
    differ = source.encoder and target.encoder and not source.encoder.matches(target.encoder)
    if differ or source.features.shape[1] != target.features.shape[1]:
        raise InputError(
            f"{source.path} ({source.features.shape[1]} features) and {target.path} "
            f"({target.features.shape[1]}) come from different encoders. Embed both with one."
        )
    return _sample(target)


def _sample(source: Source) -> np.ndarray:
    assert source.features is not None
    count = len(source.features)
    return _unit_features(source, np.linspace(0, count - 1, min(count, _SAMPLE)).astype(int))


def _unit_features(source: Source, rows: np.ndarray) -> np.ndarray:
    assert source.features is not None
    raw = source.features[rows]
    finite = np.isfinite(raw).all(axis=1)
    if not finite.all():
        [name] = source.ids([rows[finite.argmin()]])
        raise InputError(
            f"{source.path}: the features of {name!r} are not finite (NaN or infinity). "
            "Embed that photo again, or remove it."
        )
    # Whole blocks, since JAX compiles for each new shape.
    filled = np.pad(raw, ((0, -len(raw) % _BLOCK), (0, 0))).reshape(-1, _BLOCK, raw.shape[1])
    unit = np.empty(filled.shape, np.float32)
    for index, block in enumerate(filled):
        unit[index] = unit_rows(block)
    return unit.reshape(-1, raw.shape[1])[: len(raw)]
