"""The methods of `weblearn concepts`, by name. A new one is a line in `METHODS`."""

from weblearn_jax import mil
from weblearn_jax.core import sweep
from weblearn_jax.core.errors import InputError

# Each class weighs 1 in all, so a price means the same for a rare word as for a common one.
_PLAIN = sweep.stack([mil.Hyper(c1=price, c2=price, sigma=1.0) for price in (600.0, 2e3, 6e3)])
# The text acts only through the bags' slack, so one c1 is low enough to leave them some.
_TEXT_AXES = {"c1": (30.0, 600.0), "c2": (1500.0, 6000.0), "gamma": (1.0, 100.0)}
_WITH_TEXT = sweep.grid(mil.Hyper(sigma=1.0), **_TEXT_AXES)
# The source's captions cannot judge adaptation, so its strength is fixed.
_ADAPTED = sweep.grid(mil.DAHyper(sigma=1.0, c3=2.0, lam=100.0), **_TEXT_AXES)

METHODS = {
    "smil_pi": mil.Method(mil.smil_pi, _WITH_TEXT, mil.Hyper()),
    "smil_pi_da": mil.Method(mil.smil_pi_da, _ADAPTED, mil.DAHyper(), adapts=True),
    "smil": mil.Method(mil.smil, _PLAIN, mil.Hyper(), text="none"),
    "svm": mil.Method(mil.smil, _PLAIN, mil.Hyper(sigma=1.0), bagged=False, text="none"),
}


def choose_method(name: str | None, has_target: bool) -> str:
    """The name of the method to use, checked against the target or the lack of one."""
    name = name or ("smil_pi_da" if has_target else "smil_pi")
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    if METHODS[name].adapts and not has_target:
        raise InputError(f"{name} adapts to photos like those you will score: give --target.")
    if has_target and not METHODS[name].adapts:
        adapting = ", ".join(other for other, method in METHODS.items() if method.adapts)
        raise InputError(f"{name} cannot use a target. Drop --target, or choose from {adapting}.")
    return name
