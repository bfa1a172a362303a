"""Reading a query's word as the model's own, where it is another form of that or a typo."""

import logging
from typing import cast

import numpy as np

from weblearn_jax.core.vectors import unit_rows
from weblearn_jax.data.words import forms
from weblearn_jax.storage.tagger import Tagger
from weblearn_jax.tagging import Classifier, zero_shot
from weblearn_jax.tagging.lexicon import TowerLexicon
from weblearn_jax.workflows.text_models import TextModel

# Cosines of centred text vectors.
_SAME_MEANING = 0.7  # "Tigers" is "tiger", but "glasses" is not "glass".
_UNDERSTOOD = 0.55  # To the tower "hund" is a dog, and so no slip for "hand".

_log = logging.getLogger(__name__)


def as_known(tagger: Tagger, word: str, tower: TextModel | None) -> str:
    """The vocabulary's word that is meant, or else the word itself. A tower has the last say."""
    if word in tagger.words:
        return word
    candidates, is_typo = forms.other_forms(word, tagger.words), False
    if not candidates and not (tagger.lexicon and word in tagger.lexicon.rare_words):
        candidates, is_typo = forms.corrections(word, tagger.words), True
    if not candidates:
        return word
    meant = candidates[0]  # The commonest.
    if tower:
        cosines, nearest = _cosines(tagger, word, tower)
        meant = max(candidates, key=cosines.__getitem__)
        means_another = nearest > max(_UNDERSTOOD, cosines[meant] + 0.1)
        if means_another if is_typo else cosines[meant] < _SAME_MEANING:
            return word
    _log.warning("Reading %r as %r. Put it in double quotes to keep it.", word, meant)
    return meant


def _cosines(tagger: Tagger, word: str, tower: TextModel) -> tuple[dict[str, float], float]:
    """With each of the model's words, and the greatest with those or the common words."""
    common = cast(TowerLexicon, tagger.lexicon).common_vectors
    own = zero_shot.directions(tower.words([word]), common)
    known = cast(np.ndarray, cast(Classifier, tagger.predictor).text_directions)
    others = np.vstack([known, zero_shot.directions(common, common)])
    cosines = np.asarray(unit_rows(others)) @ np.asarray(unit_rows(own))[0]
    return dict(zip(tagger.words, cosines.tolist(), strict=False)), float(cosines.max())
