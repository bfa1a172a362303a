"""The soft-margin SVM (Cortes and Vapnik, 1995), which takes every caption at its word.

It is sMIL with bags of one and a margin of 1.
"""

from weblearn_jax import mil
from weblearn_jax.mil.methods import SMIL

METHOD = SMIL._replace(published=mil.Hyper(sigma=1.0), bagged=False)
