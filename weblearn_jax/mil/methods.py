"""sMIL, sMIL-PI and sMIL-PI-DA with the settings that `train_concepts` tries."""

from weblearn_jax.core import sweep
from weblearn_jax.mil.recipes import Method
from weblearn_jax.mil.solvers import DAHyper, Hyper, smil, smil_pi, smil_pi_da

# Each class weighs 1 in all, so a price means the same for a rare word as for a common one.
_PLAIN = sweep.stack([Hyper(c1=price, c2=price, sigma=1.0) for price in (600.0, 2e3, 6e3)])
# The text acts only through the bags' slack, so one c1 is low enough to leave them some.
_TEXT_AXES = {"c1": (30.0, 600.0), "c2": (1500.0, 6000.0), "gamma": (1.0, 100.0)}
_WITH_TEXT = sweep.grid(Hyper(sigma=1.0), **_TEXT_AXES)
# The source's captions cannot judge adaptation, so its strength is fixed.
_ADAPTED = sweep.grid(DAHyper(sigma=1.0, c3=2.0, lam=100.0), **_TEXT_AXES)

SMIL = Method(smil, _PLAIN, Hyper(), text="none")
SMIL_PI = Method(smil_pi, _WITH_TEXT, Hyper())
SMIL_PI_DA = Method(smil_pi_da, _ADAPTED, DAHyper(), adapts=True)
