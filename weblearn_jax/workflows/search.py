"""Keyword search."""

from collections.abc import Sequence
from typing import NamedTuple, Unpack

import numpy as np

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.options import ReadOptions
from weblearn_jax.data.words.query import parse_query
from weblearn_jax.storage.tagger import ModelLike, load
from weblearn_jax.workflows.inputs import SourceLike, features_for, opened, require_top
from weblearn_jax.workflows.open_vocabulary import listed, predictor_for
from weblearn_jax.workflows.scoring import all_scores, is_calibrated

_SAMPLE_FACTOR = 1024


class Hit(NamedTuple):
    id: str
    score: float


def search(
    model: ModelLike,
    source: SourceLike,
    query: str,
    *,
    top: int = 10,
    exclude: str | Sequence[str] = (),
    encoder: str | None = None,
    **options: Unpack[ReadOptions],
) -> list[Hit]:
    """The photos that best show a word or a phrase, best first. Their captions are not used.

    Args:
        model: A model or its path.
        source: Photos or a feature store. For many queries, open it and the model once.
        query: Such as "dog on a beach", "dog -beach" or "dog without a ball".
        top: How many photos.
        exclude: More words that the photos should not show.
        encoder: For photos, where the model's own encoder has moved or is not recorded.
        **options: How to read the source.
    """
    require_top(top)
    tagger, photos = load(model, memory=False), opened(source, options)
    parsed = parse_query(query, set(tagger.words))
    unwanted = list(dict.fromkeys([*parsed.unwanted, *(listed(exclude) if exclude else [])]))
    wanted = [word for word in dict.fromkeys(parsed.wanted) if word not in unwanted]
    if not wanted:
        raise InputError(f"The query {query!r} excludes every word that it looks for.")
    predictor = predictor_for(tagger, wanted + unwanted)
    photos = features_for(tagger, photos, encoder)
    scores = all_scores(predictor, len(wanted + unwanted), photos)
    combined = _combine(scores, len(wanted), is_calibrated(tagger))
    best = _best(combined, top)
    return list(map(Hit, photos.ids(best.tolist()), combined[best].tolist()))


def _combine(scores: np.ndarray, wanted: int, calibrated: bool) -> np.ndarray:
    """The product of the wanted words' probabilities, cut for each unwanted word that shows."""
    if scores.shape[1] == 1:
        return scores[:, 0]
    chances = scores.T.astype(np.float64, order="C")  # A row for each word.
    if not calibrated:
        centred = chances - chances.mean(1, keepdims=True)
        chances = 0.5 + 0.5 * np.tanh(centred / (chances.std(1, keepdims=True) + 1e-30) / 2)
    combined = chances[:wanted].prod(0)
    # Captions seldom name a rare word even where it shows, so 1 - p would hardly exclude it.
    # A photo is cut by how far its odds stand above those of the word's mean probability.
    for unwanted in chances[wanted:]:
        odds, usual = (p / (1 - p + 1e-9) + 1e-30 for p in (unwanted, unwanted.mean()))
        combined *= np.minimum(1, usual / odds)
    return combined


def _best(scores: np.ndarray, top: int) -> np.ndarray:
    """The positions of the highest scores, with ties in the order of the source."""
    # The best of a sample give a floor that few scores reach, and only those are sorted.
    sample = scores[:: max(1, len(scores) // (_SAMPLE_FACTOR * top))]
    contenders = np.flatnonzero(scores >= np.sort(sample)[-top:][0])
    return contenders[np.argsort(-scores[contenders], kind="stable")[:top]]
