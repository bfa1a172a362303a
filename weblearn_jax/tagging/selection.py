"""Builds the classifier from the sums, keeping only the stages that help on held-out captions."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from weblearn_jax.core.types import Batch
from weblearn_jax.tagging import calibration, held_out, histograms, neighbours
from weblearn_jax.tagging.classifier import Classifier
from weblearn_jax.tagging.held_out import Blend, Fit

_CORRECTIONS = (0.0, 0.15, 0.4, 0.8)
_WORTHWHILE = 0.002  # The non-linear stage slows every query, so it must explain this share more.
_LEAST_SAMPLE_SHARE = 0.25  # A thinner sample seldom holds a photo's true neighbours.
_BLOCK_ROWS = 256


class Choice(NamedTuple):
    classifier: Classifier
    blend: Blend
    explained: float


def choose(
    fit: Fit, counts: np.ndarray, photos: int, sample: Batch, *, linear: bool = False
) -> Choice:
    """Tries each blend on the sample, leaving one photo out at a time, and calibrates the best."""
    size = len(sample.features)
    dense_enough = size >= max(2 * neighbours.NEIGHBOURS, _LEAST_SAMPLE_SHARE * photos)
    blends = _blends(fit.loans is not None, dense_enough and not linear)
    counted = jax.device_get(_count_evidence(fit, sample, blends))
    fit, known = jax.device_get(fit), len(fit.weights)
    rates = calibration.base_rates(counts, photos)
    spreads = np.linalg.norm(fit.embeddings[:known], axis=1)
    curves = {b: calibration.fit(h, rates, spreads) for b, h in zip(blends, counted, strict=True)}

    def merit(blend: Blend) -> float:
        explained = curves[blend].explained
        return explained - _WORTHWHILE * abs(explained) * blend.damped

    best = max(blends, key=merit)
    return Choice(_assemble(fit, sample, best, curves[best]), best, curves[best].explained)


def _blends(with_prior: bool, non_linear: bool) -> tuple[Blend, ...]:
    stages = [(False, 0.0)] + [(True, correction) for correction in _CORRECTIONS if non_linear]
    priors = (True, False) if with_prior else (False,)
    return tuple(Blend(prior, *stage) for stage in stages for prior in priors)


@functools.partial(jax.jit, static_argnames="blends")
def _count_evidence(
    fit: Fit, sample: Batch, blends: tuple[Blend, ...]
) -> list[histograms.Histograms]:
    size = len(sample.features)
    sample = sample._replace(features=sample.features.astype(jnp.float32))

    def add_block(counted: list, rows: Array) -> tuple[list, None]:
        block = Batch(sample.features[rows], sample.words[rows])
        evidence = held_out.evidence(fit, sample, block, rows, blends)
        pairs = zip(counted, evidence, strict=True)
        return [histograms.add(*pair, block.words, rows < size) for pair in pairs], None

    blocks = jnp.arange(size + -size % _BLOCK_ROWS).reshape(-1, _BLOCK_ROWS)
    return jax.lax.scan(add_block, [histograms.empty(len(fit.weights)) for _ in blends], blocks)[0]


def _assemble(fit: Fit, sample: Batch, blend: Blend, curves: calibration.Calibration) -> Classifier:
    own = fit.embeddings[: len(fit.weights)]
    parts = {
        "projection": fit.projection,
        "embeddings": fit.with_loans if blend.prior else own,
        "mean_code": fit.mean_code,
        "slopes": curves.slopes,
        "intercepts": curves.intercepts,
    }
    if blend.damped:
        # The weighted embeddings have orthogonal columns, so their lengths stand in for them.
        parts["emphasis"] = np.linalg.norm(own * fit.weights[:, None], axis=0)
    if blend.correction:
        parts["correction"] = np.array(blend.correction, np.float32)
        parts["sample_features"] = sample.features
        parts["sample_words"] = np.where(sample.words < len(own), sample.words, -1)
    return Classifier(**parts)  # type: ignore[arg-type]
