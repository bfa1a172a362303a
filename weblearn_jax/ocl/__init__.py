"""Online Collaborative Learning (Zhang, Shang, Yang, Xu, Luan and Chua, CVPR 2016).

`init` and `update` are the paper's online algorithm. `fit`, `extend` and `consolidate` solve for
the best model from one-pass sums. All of them are pure, and all give the same kind of state.
"""

from weblearn_jax.core.types import Batch
from weblearn_jax.core.types import LinearModel as Model
from weblearn_jax.ocl.bulk import consolidate, extend, fit, from_sums, sums_of
from weblearn_jax.ocl.checks import word_ids
from weblearn_jax.ocl.consolidation import default_rank
from weblearn_jax.ocl.online import Info, update
from weblearn_jax.ocl.state import Hyper, State, grow, init, model, scores
from weblearn_jax.ocl.sums import Sums, accumulate, empty_sums

__all__ = [
    "Batch",
    "Hyper",
    "Info",
    "Model",
    "State",
    "Sums",
    "accumulate",
    "consolidate",
    "default_rank",
    "empty_sums",
    "extend",
    "fit",
    "from_sums",
    "grow",
    "init",
    "model",
    "scores",
    "sums_of",
    "update",
    "word_ids",
]
