"""Multi-instance learning from web photos: sMIL, sMIL-PI and sMIL-PI-DA (Li, Niu and Xu, 2014)."""

from weblearn_jax.mil.bags import deal
from weblearn_jax.mil.predict import ConceptModel, Model, decision
from weblearn_jax.mil.problems import Problem, Shape, problem
from weblearn_jax.mil.solvers import (
    DAHyper,
    Hyper,
    Info,
    bag_slack,
    smil,
    smil_pi,
    smil_pi_da,
    source_weights,
)
from weblearn_jax.mil.text import term_frequencies

__all__ = [
    "ConceptModel",
    "DAHyper",
    "Hyper",
    "Info",
    "Model",
    "Problem",
    "Shape",
    "bag_slack",
    "deal",
    "decision",
    "problem",
    "smil",
    "smil_pi",
    "smil_pi_da",
    "source_weights",
    "term_frequencies",
]
