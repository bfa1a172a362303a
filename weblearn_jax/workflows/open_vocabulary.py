"""A predictor for any words: the model's own, and others answered through related words."""

import difflib
import logging
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from weblearn_jax.core.errors import InputError
from weblearn_jax.core.types import Predictor
from weblearn_jax.data.words.text import normalise
from weblearn_jax.encoders.weights import Pretrained
from weblearn_jax.storage.tagger import Tagger
from weblearn_jax.tagging import Classifier, prior
from weblearn_jax.workflows.word_vectors import encode

_LENDERS_NAMED = 4
_NOTICES = 10
_MISSPELT = 0.75  # The least likeness in spelling that is worth a hint.

_log = logging.getLogger(__name__)


class _SideBySide(NamedTuple):
    """Two predictors' columns, interleaved."""

    known: Predictor
    borrowed: Predictor
    columns: np.ndarray

    def scores(self, features: Float[Array, "n d"]) -> Float[Array, "n m"]:
        parts = [self.known.scores(features), self.borrowed.scores(features)]
        return jnp.concatenate(parts, 1)[:, self.columns]

    def select(self, words: np.ndarray) -> "_SideBySide":
        return self._replace(columns=self.columns[words])


def listed(words: str | Sequence[str]) -> list[str]:
    """Distinct normalised words, from a list or from one string with commas."""
    parts = words.split(",") if isinstance(words, str) else words
    if distinct := list(dict.fromkeys(filter(None, map(normalise, parts)))):
        return distinct
    raise InputError("The list of words is empty.")


def predictor_for(tagger: Tagger, words: Sequence[str]) -> Predictor:
    """Column j scores `words[j]`, which are distinct and normalised."""
    position = {word: index for index, word in enumerate(tagger.words)}
    ids = np.array([position.get(word, -1) for word in words])
    if (ids >= 0).all():
        return tagger.predictor.select(ids)
    borrowed = through_related(tagger, [word for word in words if word not in position])
    if (ids < 0).all():
        return borrowed
    columns = np.argsort(np.argsort(ids < 0, kind="stable"))
    return _SideBySide(tagger.predictor.select(ids[ids >= 0]), borrowed, columns)


def through_related(tagger: Tagger, words: Sequence[str]) -> Classifier:
    """Classifiers for words outside the vocabulary. A rare word also has its own few photos."""
    lexicon, classifier, known = tagger.lexicon, tagger.predictor, len(tagger.words)
    if lexicon is None or not isinstance(classifier, Classifier):
        _refuse(tagger, words[0], "it has no text encoder to find related words")
    position = {word: known + index for index, word in enumerate(lexicon.rare_words)}
    own = np.array([position.get(word, -1) for word in words])
    vectors = lexicon.vectors[own]
    if unseen := [word for word in words if word not in position]:
        vectors[own < 0] = encode(Pretrained(lexicon.text_encoder, ["bert"]), unseen)

    counts = np.concatenate([tagger.counts, lexicon.rare_counts])
    rare_rates = (lexicon.rare_counts / tagger.photos).astype(np.float32)
    table = np.concatenate([classifier.embeddings, lexicon.rare_codes * rare_rates[:, None]])
    loans = prior.loans(vectors, own, lexicon.vectors, counts)
    embeddings = np.asarray(prior.borrowed(table, loans)) + table[own] * (own >= 0)[:, None]
    if not (answered := embeddings.any(1)).all():
        _refuse(tagger, words[int(answered.argmin())], "none of its words is related")
    _give_notice(words, tagger.words, lexicon.rare_words, np.asarray(loans.lenders))

    rarest = slice(3 * known // 4, None)  # With no labels of their own, they take these curves.
    return classifier._replace(
        embeddings=embeddings,
        slopes=jnp.full(len(words), np.median(classifier.slopes[rarest])),
        intercepts=jnp.full(len(words), np.median(classifier.intercepts[rarest])),
        correction=None,
        sample_features=None,
        sample_words=None,
    )


def _give_notice(
    words: Sequence[str], known: list[str], rare: list[str], lenders: np.ndarray
) -> None:
    names = known + rare
    for word, ids in zip(words[:_NOTICES], lenders, strict=False):
        related = ", ".join(repr(names[index]) for index in ids[:_LENDERS_NAMED])
        alike = [] if word in rare else difflib.get_close_matches(word, known, 3, _MISSPELT)
        hint = f". Did you mean {' or '.join(map(repr, alike))}?" if alike else ""
        _log.warning(
            "%r is not in the vocabulary; answered through related words: %s%s", word, related, hint
        )
    if len(words) > _NOTICES:
        _log.warning("%d more were answered through related words.", len(words) - _NOTICES)


def _refuse(tagger: Tagger, word: str, cause: str) -> NoReturn:
    alike = difflib.get_close_matches(word, tagger.words)
    hint = "Spelled alike" if alike else "Its first words"
    raise InputError(
        f"The model does not know {word!r}, and {cause}. "
        f"{hint}: {', '.join(map(repr, alike or tagger.words[:8]))}."
    )
