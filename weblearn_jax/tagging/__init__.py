"""From OCL's sums to the default model: word prior, non-linear stage and calibration.

`held_out.fit` consolidates, `held_out.with_prior` lets words borrow, and `selection.choose` picks
the stages and calibrates. The result is a `Classifier`. No input or output happens here.
"""

from weblearn_jax.tagging.classifier import Classifier

__all__ = ["Classifier"]
