"""From a memory to a finished model, as `train` and `merge` both end."""

import logging

import jax
import numpy as np

from weblearn_jax.core import devices
from weblearn_jax.core.errors import InputError
from weblearn_jax.data.features import EncoderSpec
from weblearn_jax.encoders import DEFAULT_TEXT_ENCODER
from weblearn_jax.encoders.weights import Pretrained
from weblearn_jax.ocl import Sums
from weblearn_jax.ocl.consolidation import default_rank
from weblearn_jax.ocl.ridge import choose_ridge
from weblearn_jax.storage.tagger import Lexicon, Memory, Tagger
from weblearn_jax.tagging import held_out, selection
from weblearn_jax.workflows.settings import DEFAULT_METHOD, NO_TEXT_ENCODER, Settings
from weblearn_jax.workflows.training_set import require_vocabulary
from weblearn_jax.workflows.word_vectors import word_vectors

RARE_LENDERS = 8192  # Words below the minimum count that lend to others, the commonest first.

_log = logging.getLogger(__name__)


def open_text_encoder(settings: Settings) -> Pretrained | None:
    """Call it before the pass over the data, so that a wrong name costs nothing."""
    if (settings.text_encoder or "").lower() == NO_TEXT_ENCODER:
        return None
    try:
        model = Pretrained(settings.text_encoder or DEFAULT_TEXT_ENCODER, ["bert"])
        model.tensors()
    except InputError as error:
        if settings.text_encoder:
            raise
        _log.warning("%s Training goes on without it: only seen words will be answered.", error)
        return None
    return model


def consolidate(
    memory: Memory, settings: Settings, encoder: EncoderSpec | None, text_encoder: Pretrained | None
) -> Tagger:
    """Solves, lets words borrow, and calibrates."""
    counts, photos = np.asarray(memory.sums.word_counts), len(memory.keys)
    require_vocabulary("The model", memory.words, counts, settings.min_count)
    if text_encoder and settings.text_encoder:  # A relative path would not hold elsewhere.
        settings = settings._replace(text_encoder=text_encoder.name)
    known = int(np.count_nonzero(counts >= settings.min_count))
    words = memory.words[: known + (RARE_LENDERS if text_encoder else 0)]
    vectors = word_vectors(text_encoder, words) if text_encoder else None

    num_features = len(memory.sums.gram)
    rank = min(settings.rank or default_rank(num_features, len(words)), num_features, len(words))
    fit, ridge = solve(memory, known, rank, settings.ridge, settings.seed, vectors)
    classifier, blend, explained = selection.choose(
        fit, counts[:known], photos, memory.sample, linear=settings.linear
    )
    if not all(np.isfinite(part).all() for part in (classifier.projection, classifier.intercepts)):
        raise InputError(f"A ridge of {ridge:g} is too small for these features. Raise --ridge.")
    lexicon = None
    if text_encoder and vectors is not None:
        rare = slice(known, len(words))
        codes = (np.asarray(fit.embeddings)[rare] * photos / counts[rare, None]).astype(np.float16)
        lexicon = Lexicon(text_encoder.name, words[rare], counts[rare], codes, vectors)
    chosen = {"rank": rank, "ridge": ridge, **blend._asdict(), "explained": explained}
    return Tagger(
        method=DEFAULT_METHOD,
        words=words[:known],
        counts=counts[:known],
        photos=photos,
        mean_feature=np.asarray(memory.sums.features) / np.float32(photos),
        encoder=encoder,
        predictor=classifier,
        settings={"asked": settings._asdict(), "chosen": chosen},
        lexicon=lexicon,
        memory=memory,
    )


def solve(
    memory: Memory,
    known: int,
    rank: int,
    ridge: float | None,
    seed: int,
    vectors: np.ndarray | None,
) -> tuple[held_out.Fit, float]:
    """The fit of the known words, and of the rarer ones that have vectors, with its ridge."""
    key, size = jax.random.key(seed), known if vectors is None else len(vectors)
    sums = _split_by_words(memory.sums.of_first(size))
    ridge = float(ridge or choose_ridge(key, sums))
    fit = held_out.fit(key, sums, ridge, known=known, rank=rank)
    return fit if vectors is None else held_out.with_prior(fit, vectors, sums.word_counts), ridge


def _split_by_words(sums: Sums) -> Sums:
    """Each device takes a share of the word table, which words of no photos fill up."""
    table, counts = (
        devices.split_rows(np.asarray(x)) for x in (sums.word_features, sums.word_counts)
    )
    return jax.device_put(sums._replace(word_features=table, word_counts=counts))
