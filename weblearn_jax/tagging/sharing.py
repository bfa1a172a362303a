"""The default model without anything that stems from fewer photos than the minimum count."""

import numpy as np

from weblearn_jax.tagging import selection
from weblearn_jax.tagging.classifier import Classifier
from weblearn_jax.tagging.lexicon import Lexicon
from weblearn_jax.tagging.memory import Memory
from weblearn_jax.tagging.solve import Solution, refit


def shareable(solution: Solution, memory: Memory | None, seed: int) -> Solution:
    """Without the sample and the rare words. Given the memory, it is calibrated for their loss."""
    classifier, lexicon, chosen = solution
    known = len(classifier.embeddings)
    if classifier.correction is not None:
        classifier = classifier._replace(correction=None, sample_features=None, sample_words=None)
        chosen = chosen | {"correction": 0.0}
        if memory:
            fit, blend = refit(memory, Solution(classifier, lexicon, chosen), seed)
            counts, photos = memory.counts[:known], float(memory.sums.photos)
            curves = selection.choose(fit, counts, photos, memory.sample, only=blend).classifier
            classifier = classifier._replace(slopes=curves.slopes, intercepts=curves.intercepts)
    classifier = _within_its_words(classifier)
    if lexicon:
        no_codes = np.zeros((0, classifier.embeddings.shape[1]), np.float16)
        lexicon = lexicon._replace(rare_words=[], rare_counts=np.zeros(0), rare_codes=no_codes)
    if isinstance(lexicon, Lexicon):
        lexicon = lexicon._replace(vectors=lexicon.vectors[:known])
    return Solution(classifier, lexicon, chosen)


def _within_its_words(classifier: Classifier) -> Classifier:
    """The projection's other columns were there for the rare words, and span their few photos."""
    embeddings = np.asarray(classifier.embeddings, np.float64)
    if len(embeddings) >= embeddings.shape[1]:
        return classifier
    basis = np.linalg.qr(embeddings.T)[0]
    emphasis = None if classifier.emphasis is None else np.asarray(classifier.emphasis)
    if emphasis is not None:  # It weighs each coordinate, so the new ones must be its own axes.
        _, emphasis, axes = np.linalg.svd(emphasis[:, None] * basis, False)
        basis, emphasis = basis @ axes.T, emphasis.astype(np.float32)
    parts = {
        name: (np.asarray(getattr(classifier, name)) @ basis).astype(np.float32)
        for name in ("projection", "embeddings", "mean_code")
    }
    return classifier._replace(**parts, emphasis=emphasis)  # type: ignore[arg-type]
