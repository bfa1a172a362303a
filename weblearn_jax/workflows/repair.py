"""Caption repair: the words that a caption lacks, and those of its words that look wrong."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple, Unpack

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from weblearn_jax.core import labels
from weblearn_jax.core.errors import InputError
from weblearn_jax.core.types import Batch
from weblearn_jax.core.vectors import unit_rows
from weblearn_jax.data.options import ReadOptions
from weblearn_jax.data.vocabulary import read_words
from weblearn_jax.storage.tagger import ModelLike, Tagger, load
from weblearn_jax.tagging import Classifier, held_out
from weblearn_jax.workflows import consolidate
from weblearn_jax.workflows.inputs import SourceLike, features_for, opened
from weblearn_jax.workflows.keys import EXACT, find
from weblearn_jax.workflows.scoring import base_rates, block_rows, thresholds
from weblearn_jax.workflows.tag import MOST_TAGS, Tag, best_tags
from weblearn_jax.workflows.training_set import TrainingSet

# A word looks wrong at this share of its base rate: the photo speaks against it, and is not
# merely silent about it.
_DOUBTFUL = 0.1


class Repair(NamedTuple):
    id: str
    missing: list[Tag]  # The likeliest first.
    doubtful: list[Tag]  # The least likely first.


def repair(
    model: ModelLike,
    source: SourceLike,
    *,
    encoder: str | None = None,
    **options: Unpack[ReadOptions],
) -> list[Repair]:
    """Compares each photo with its own caption.

    A model half remembers the captions that it was trained on, wrong words and all, so each of
    those photos is judged as if it had been left out.

    Args:
        model: A model of the default method, or its path.
        source: Captioned photos or a feature store.
        encoder: For photos, where the model's own encoder has moved or is not recorded.
        **options: How to read the source.
    """
    return list(stream_repairs(model, source, encoder=encoder, **options))


def stream_repairs(
    model: ModelLike,
    source: SourceLike,
    *,
    encoder: str | None = None,
    **options: Unpack[ReadOptions],
) -> Iterator[Repair]:
    """`repair`, a photo at a time."""
    tagger = load(model)
    if not isinstance(tagger.predictor, Classifier) or tagger.memory is None:
        raise InputError(
            f"Caption repair needs a whole model of the default method, and {model} is a slim "
            "export or of another method."
        )
    photos = features_for(tagger, opened(source, options), encoder)
    data = TrainingSet(photos, read_words(photos).within(tagger.memory.words))
    ids, judge = iter(photos.ids()), _judge(tagger)
    likely, unlikely = thresholds(tagger), _DOUBTFUL * base_rates(tagger)
    assert likely is not None
    for batch, keys in data.batches(block_rows(4 * len(tagger.memory.words))):
        places = np.full(len(batch.words), -1)
        places[: len(keys)] = find(tagger.memory.keys, keys[:, EXACT])
        chances = judge(Batch(unit_rows(batch.features), batch.words), places)
        said = labels.dense(batch.words, len(tagger.words)) > 0
        missing = best_tags(tagger.words, jnp.where(said, -1, chances), likely, MOST_TAGS)
        doubtful = best_tags(tagger.words, jnp.where(said, -chances, -2), -unlikely, MOST_TAGS)
        for _, absent, wrong in zip(keys, missing, doubtful, strict=False):
            yield Repair(next(ids), absent, [Tag(word, -score) for word, score in wrong])


def _judge(tagger: Tagger) -> Callable[[Batch, np.ndarray], Array]:
    """Probabilities for a batch, given each photo's place among the model's keys, or -1."""
    remembered, chosen, classifier = tagger.memory, tagger.settings["chosen"], tagger.predictor
    assert remembered
    blend = held_out.Blend(*(chosen[name] for name in held_out.Blend._fields))

    @functools.cache
    def fit() -> held_out.Fit:
        vectors = tagger.lexicon.vectors if tagger.lexicon else None
        known, seed = len(tagger.words), tagger.settings["asked"]["seed"]
        return consolidate.solve(remembered, known, chosen["rank"], chosen["ridge"], seed, vectors)[
            0
        ]

    def judge(batch: Batch, places: np.ndarray) -> Array:
        chances = _as_new(classifier, batch.features)
        if (places < 0).all():
            return chances
        left_out = _as_left_out(classifier, fit(), remembered.sample, batch, places, blend)
        return jnp.where(places[:, None] >= 0, left_out, chances)

    return judge


_as_new = jax.jit(Classifier.scores)


@functools.partial(jax.jit, static_argnames="blend")
def _as_left_out(
    classifier: Classifier,
    fit: held_out.Fit,
    sample: Batch,
    batch: Batch,
    places: Array,
    blend: held_out.Blend,
) -> Array:
    return classifier.probabilities(held_out.evidence(fit, sample, batch, places, (blend,))[0])
