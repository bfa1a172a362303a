"""Keyword search."""

from collections.abc import Sequence
from typing import NamedTuple, Unpack

import numpy as np

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.options import ReadOptions
from weblearn_jax.data.query import parse_query
from weblearn_jax.storage.tagger import ModelLike, load
from weblearn_jax.workflows.inputs import SourceLike, features_for, opened, require_top
from weblearn_jax.workflows.open_vocabulary import listed, predictor_for
from weblearn_jax.workflows.scoring import all_scores, is_calibrated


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
    top = min(top, len(combined))
    contenders = np.flatnonzero(combined >= np.partition(combined, -top)[-top])
    best = contenders[np.argsort(-combined[contenders], kind="stable")[:top]]
    return list(map(Hit, photos.ids(best.tolist()), combined[best].tolist()))


def _combine(scores: np.ndarray, wanted: int, calibrated: bool) -> np.ndarray:
    """The product of the wanted words' probabilities, cut for each unwanted word that shows."""
    if scores.shape[1] == 1:
        return scores[:, 0]
    chances = scores.astype(np.float64)
    if not calibrated:
        standard = (chances - chances.mean(0)) / (chances.std(0) + 1e-30)
        chances = 0.5 + 0.5 * np.tanh(standard / 2)
    # Captions seldom name a rare word even where it shows, so 1 - p would hardly exclude it.
    # A photo is cut by how far its odds stand above those of the word's mean probability.
    unwanted = chances[:, wanted:]
    odds, usual = (p / (1 - p + 1e-9) + 1e-30 for p in (unwanted, unwanted.mean(0)))
    return chances[:, :wanted].prod(1) * np.minimum(1, usual / odds).prod(1)
