"""Partial SVM+ (Vapnik and Vashist, 2009): only the positives have text.

Their slack is a function of it, at the price `c1`. Each negative has the slack of a plain SVM, at
the price `c2`. This is sMIL-PI with bags of one and a margin of 1.
"""

from weblearn_jax.baselines.privileged import svm_plus

METHOD = svm_plus.METHOD._replace(text="relevant")
