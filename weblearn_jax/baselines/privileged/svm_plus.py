"""SVM+ (Vapnik and Vashist, 2009): every photo's slack is a function of its text.

This is equation (2) of the sMIL-PI paper, which is sMIL-PI with bags of one, a margin of 1 and
text for the negatives too. C is `c1` and `c2` alike. On arrays:

    problem = mil.problem(positives, negatives, text, bag_size=1, negative_text=other_text)
    model, info = mil.smil_pi(problem, svm_plus.setting(c=1.0, gamma=10.0))
"""

import itertools

from weblearn_jax import mil
from weblearn_jax.core import sweep


def setting(c: float = 1.0, gamma: float = 10.0) -> mil.Hyper:
    return mil.Hyper(c1=c, c2=c, gamma=gamma, sigma=1.0)


_GRID = sweep.stack([setting(*pair) for pair in itertools.product((200.0, 2e3), (1.0, 100.0))])
METHOD = mil.Method(mil.smil_pi, _GRID, setting(), bagged=False, text="all")
