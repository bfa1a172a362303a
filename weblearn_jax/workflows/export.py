"""A slim copy of a model."""

import dataclasses
import os

from weblearn_jax.core.errors import InputError
from weblearn_jax.storage.tagger import ModelLike, Tagger, keeps_sums, load, save


def export(model: ModelLike, out: str | os.PathLike) -> Tagger:
    """Saves only what prediction needs. The copy scores the same, but cannot learn more."""
    if keeps_sums(out):
        raise InputError(f"Exporting over {out} would lose its sums. Give --out another path.")
    slim = dataclasses.replace(load(model, memory=False), memory=None)
    save(slim, out)
    return slim
