"""Words for photos."""

import functools
import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Unpack

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from weblearn_jax.data.options import ReadOptions
from weblearn_jax.storage.tagger import ModelLike, load
from weblearn_jax.workflows.inputs import SourceLike, features_for, opened, require_top
from weblearn_jax.workflows.scoring import score_blocks, thresholds

MOST_TAGS = 50
_UNCALIBRATED_TAGS = 5

_log = logging.getLogger(__name__)


class Tag(NamedTuple):
    word: str
    score: float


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
    """Each photo's words, best first.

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
    least = None if top else thresholds(tagger)
    if least is None and not top:
        _log.info("These scores only rank words, so each photo gets %d.", _UNCALIBRATED_TAGS)
        top = _UNCALIBRATED_TAGS
    ids = photos.ids()
    for rows, scores in score_blocks(tagger.predictor, len(tagger.words), photos):
        tags = best_tags(
            tagger.words, scores, -np.inf if least is None else least, top or MOST_TAGS
        )
        yield from map(Tagged, (ids[row] for row in rows), tags)


def best_tags(
    words: Sequence[str], scores: Float[Array, "n m"], least: np.ndarray | float, most: int
) -> Iterator[list[Tag]]:
    """For each row, up to `most` words whose scores are above `least`, best first."""
    values, columns = map(np.asarray, _best(scores, least, min(most, len(words))))
    kept = np.isfinite(values)
    tags = map(
        Tag._make,
        zip(map(words.__getitem__, columns[kept].tolist()), values[kept].tolist(), strict=True),
    )
    for length in np.count_nonzero(kept, axis=1).tolist():
        yield list(itertools.islice(tags, length))


@functools.partial(jax.jit, static_argnums=2)
def _best(scores: Array, least: Array, most: int) -> tuple[Array, Array]:
    return jax.lax.top_k(jnp.where(scores > least, scores, -jnp.inf), most)
