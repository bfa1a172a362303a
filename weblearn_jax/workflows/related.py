"""The words nearest to a word."""

import numpy as np

from weblearn_jax.core.errors import InputError
from weblearn_jax.core.types import LinearModel
from weblearn_jax.core.vectors import unit_rows
from weblearn_jax.data.words.text import normalise
from weblearn_jax.storage.tagger import ModelLike, Tagger, load
from weblearn_jax.tagging import Classifier
from weblearn_jax.workflows.inputs import require_top
from weblearn_jax.workflows.open_vocabulary import through_related
from weblearn_jax.workflows.tag import Tag


def related(model: ModelLike, word: str, *, top: int = 10) -> list[Tag]:
    """The vocabulary's words that fire on the same photos, by the cosine of their embeddings."""
    require_top(top)
    tagger, word = load(model, memory=False), normalise(word)
    if not word:
        raise InputError("The word is empty.")
    directions = word_directions(tagger)
    if word in tagger.words:
        own = directions[tagger.words.index(word)]
    else:
        own = np.asarray(unit_rows(through_related(tagger, [word]).embeddings))[0]
    cosines = directions @ own
    nearest = (j for j in np.argsort(-cosines)[: top + 1] if tagger.words[j] != word)
    return [Tag(tagger.words[j], float(cosines[j])) for j in nearest][:top]


def word_directions(tagger: Tagger) -> np.ndarray:
    """Each word's embedding at unit length."""
    if not isinstance(tagger.predictor, Classifier | LinearModel):
        raise InputError(f"A model of the method {tagger.method!r} has no word embeddings.")
    return np.asarray(unit_rows(tagger.predictor.embeddings))
