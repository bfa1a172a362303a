"""A slim copy of a model."""

import dataclasses
import os
from pathlib import Path

from weblearn_jax.core.errors import InputError
from weblearn_jax.storage.tagger import ModelLike, Tagger, load, save


def export(model: ModelLike, out: str | os.PathLike) -> Tagger:
    """Saves only what prediction needs. The copy scores the same, but cannot learn more."""
    slim = dataclasses.replace(load(model, memory=False), memory=None)
    if not isinstance(model, Tagger) and Path(out).exists() and Path(out).samefile(model):
        raise InputError(f"Exporting over {model} would lose its sums. Give --out another path.")
    save(slim, out)
    return slim
