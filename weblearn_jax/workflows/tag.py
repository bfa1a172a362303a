"""Words for photos."""

import logging
from collections.abc import Iterator
from typing import NamedTuple, Unpack

import numpy as np

from weblearn_jax.data.options import ReadOptions
from weblearn_jax.storage.tagger import ModelLike, load
from weblearn_jax.workflows.inputs import SourceLike, features_for, opened, require_top
from weblearn_jax.workflows.scoring import score_blocks, thresholds
from weblearn_jax.workflows.tag_choice import MOST_TAGS, Tag, TagWords, blank_rows

_UNCALIBRATED_TAGS = 5

_log = logging.getLogger(__name__)


class Tagged(NamedTuple):
    id: str
    tags: list[Tag]


def tag(
    model: ModelLike,
    source: SourceLike,
    *,
    top: int | None = None,
    encoder: str | None = None,
    **options: Unpack[ReadOptions],
) -> list[Tagged]:
    """Each photo's words, best first: one form of each, and no filler such as "wearing".

    Args:
        model: A model or its path.
        source: Photos or a feature store.
        top: This many words a photo. By default, only the likely ones, which may be none.
        encoder: For photos, where the model's own encoder has moved or is not recorded.
        **options: How to read the source.
    """
    return list(stream_tags(model, source, top=top, encoder=encoder, **options))


def stream_tags(
    model: ModelLike,
    source: SourceLike,
    *,
    top: int | None = None,
    encoder: str | None = None,
    **options: Unpack[ReadOptions],
) -> Iterator[Tagged]:
    """`tag`, a photo at a time."""
    require_top(top)
    tagger = load(model, memory=False)
    photos = features_for(tagger, opened(source, options), encoder)
    ids, choice = photos.ids(), TagWords.of(tagger)
    blank = np.zeros(len(ids), bool) if top else blank_rows(tagger, photos)
    least = None if top else thresholds(tagger)
    if least is None and not top:
        _log.info("These scores only rank words, so each photo gets %d.", _UNCALIBRATED_TAGS)
        top = _UNCALIBRATED_TAGS
    for rows, scores in score_blocks(tagger.predictor, len(tagger.words), photos):
        tags = choice.best(scores, -np.inf if least is None else least, top or MOST_TAGS)
        for row, own in zip(rows.tolist(), tags, strict=False):
            yield Tagged(ids[row], [] if blank[row] else own)
