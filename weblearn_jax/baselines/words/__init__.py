"""The methods that the OCL paper compares itself with, and two that are hard to beat today.

Each is a module whose `learner(setup)` returns pure `init`, `update` and `model` functions.
`train`, `snapshots` and `fit_function` run any of them.
"""

from weblearn_jax.baselines.words.captions import Captions
from weblearn_jax.baselines.words.interface import Learner, Setup, from_arrays
from weblearn_jax.baselines.words.training import Snapshot, fit_function, snapshots, train

__all__ = [
    "Captions",
    "Learner",
    "Setup",
    "Snapshot",
    "fit_function",
    "from_arrays",
    "snapshots",
    "train",
]
