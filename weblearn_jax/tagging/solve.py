"""From a memory to the default model."""

from typing import Any, NamedTuple

import jax
import numpy as np

from weblearn_jax.core import devices
from weblearn_jax.core.errors import InputError
from weblearn_jax.ocl import Sums
from weblearn_jax.ocl.consolidation import default_rank
from weblearn_jax.ocl.ridge import choose_ridge
from weblearn_jax.tagging import held_out, selection, zero_shot
from weblearn_jax.tagging.classifier import Classifier
from weblearn_jax.tagging.common_words import COMMON_WORDS
from weblearn_jax.tagging.lexicon import Lexicon, TextModel, TowerLexicon
from weblearn_jax.tagging.memory import Memory

RARE_WORDS = 8192  # Below the minimum count, that the lexicon holds. The commonest come first.


class Solution(NamedTuple):
    classifier: Classifier  # Of the memory's first words.
    lexicon: Lexicon | TowerLexicon | None
    chosen: dict[str, Any]  # The rank, the ridge and the stages, as plain JSON.


def solve(
    memory: Memory,
    known: int,
    text_model: TextModel | None,
    *,
    rank: int | None = None,
    ridge: float | None = None,
    linear: bool = False,
    seed: int = 0,
) -> Solution:
    """Consolidates the first `known` words, adds what text gives them, and calibrates."""
    words = memory.words[: known + (RARE_WORDS if text_model else 0)]
    counts, photos = memory.counts[: len(words)].astype(np.float32), float(memory.sums.photos)
    num_features = len(memory.sums.gram)
    rank = min(rank or default_rank(num_features, len(words)), num_features, len(words))
    fit, ridge = _consolidated(memory.sums.of_first(len(words)), known, rank, ridge, seed)

    rare_codes = np.asarray(fit.embeddings)[known : len(words)] * photos / counts[known:, None]
    rare = words[known:], counts[known:], rare_codes.astype(np.float16)
    lexicon: Lexicon | TowerLexicon | None = None
    if text_model and text_model.is_tower:
        vectors = text_model.words([*COMMON_WORDS, *words[:known]])
        common, own = np.split(vectors, [len(COMMON_WORDS)])
        fit = held_out.with_start(fit, *zero_shot.start(own, common, counts[:known]))
        lexicon = TowerLexicon(*rare, common, zero_shot.USUAL_CURVE)
    elif text_model:
        lexicon = Lexicon(text_model.name, *rare, text_model.words(words))
        fit = held_out.with_prior(fit, lexicon.vectors, counts)

    choice = selection.choose(fit, counts[:known], photos, memory.sample, linear=linear)
    classifier = choice.classifier
    if not all(np.isfinite(part).all() for part in (classifier.projection, classifier.intercepts)):
        raise InputError(f"A ridge of {ridge:g} is too small for these features. Raise --ridge.")
    if isinstance(lexicon, TowerLexicon) and choice.text_curve is not None:
        lexicon = lexicon._replace(curve=choice.text_curve)
    chosen = {"rank": rank, "ridge": ridge, **choice.blend._asdict(), "explained": choice.explained}
    return Solution(classifier, lexicon, chosen)


def refit(memory: Memory, solution: Solution, seed: int) -> tuple[held_out.Fit, held_out.Blend]:
    """What `solve` chose from, which a saved model lacks and leaving a photo out needs."""
    classifier, lexicon, chosen = solution
    known = len(classifier.embeddings)
    sums = memory.sums.of_first(known + (len(lexicon.rare_words) if lexicon else 0))
    fit, _ = _consolidated(sums, known, chosen["rank"], chosen["ridge"], seed)
    if isinstance(lexicon, Lexicon):
        fit = held_out.with_prior(fit, lexicon.vectors, sums.word_counts)
    fit = held_out.with_start(fit, classifier.text_directions, classifier.learned_shares)
    return fit, held_out.Blend(*(chosen[name] for name in held_out.Blend._fields))


def text_alone(text_model: TextModel, words: list[str]) -> Solution:
    """The zero-shot model: what `solve` gives for words with no photos."""
    common, own = np.split(text_model.words([*COMMON_WORDS, *words]), [len(COMMON_WORDS)])
    no_codes = np.zeros((0, 1), np.float16)
    lexicon = TowerLexicon([], np.zeros(0, np.float32), no_codes, common, zero_shot.USUAL_CURVE)
    shapes = (common.shape[1], 1), (0, 1), 1, 0, 0
    unlearned = Classifier(*(np.zeros(shape, np.float32) for shape in shapes))  # type: ignore[arg-type]
    return Solution(lexicon.classifier(unlearned, np.full(len(words), -1), own), lexicon, {})


def _consolidated(
    sums: Sums, known: int, rank: int, ridge: float | None, seed: int
) -> tuple[held_out.Fit, float]:
    sums = Sums._make(np.asarray(part, np.float32) for part in sums)
    size, key = len(sums.word_counts), jax.random.key(seed)
    # Each device takes a share of the word table, which words of no photos fill up.
    table, counts = (
        devices.split_rows(np.asarray(x)) for x in (sums.word_features, sums.word_counts)
    )
    sums = jax.device_put(sums._replace(word_features=table, word_counts=counts))
    ridge = float(ridge or choose_ridge(key, sums))
    fit = held_out.fit(key, sums, ridge, known=known, rank=rank)
    if len(fit.embeddings) > size:
        fit = fit._replace(embeddings=fit.embeddings[:size])
    return fit, ridge
