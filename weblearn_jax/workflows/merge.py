"""One model from those trained on separate shards."""

import dataclasses
import logging
import os
from collections.abc import Sequence

import numpy as np

from weblearn_jax.core.errors import InputError
from weblearn_jax.storage.tagger import ModelLike, Tagger, check_destination, load_teachable, save
from weblearn_jax.tagging import memory
from weblearn_jax.workflows import text_models
from weblearn_jax.workflows.consolidate import consolidate
from weblearn_jax.workflows.features import named_encoder
from weblearn_jax.workflows.inputs import require_match
from weblearn_jax.workflows.keys import find
from weblearn_jax.workflows.settings import Settings

_log = logging.getLogger(__name__)


def merge(
    models: Sequence[ModelLike],
    out: str | os.PathLike | None = None,
    *,
    min_count: int | None = None,
    rank: int | None = None,
    ridge: float | None = None,
    linear: bool | None = None,
    encoder: str | None = None,
    text_encoder: str | None = None,
) -> Tagger:
    """The model that one run over all their photos would give. Vocabularies may differ.

    The keyword arguments are those of `train`, and default to the first model's. With one
    model, this solves it again under them.
    """
    check_destination(out)
    if isinstance(models, str | os.PathLike) or not models:
        raise InputError("Give a list of the models to merge.")
    reference = load_teachable(models[0])
    given = {
        "min_count": min_count,
        "rank": rank,
        "ridge": ridge,
        "linear": linear,
        "text_encoder": text_encoder,
    }
    settings = Settings(**reference.settings["asked"]).updated(**given)
    assert reference.memory
    joined = memory.join([reference.memory], settings.min_count)
    spellings = reference.spellings
    for model in models[1:]:  # One at a time, so that memory does not grow with their number.
        tagger = load_teachable(model)
        require_match(reference, model, tagger.signature, tagger.encoder)
        assert tagger.memory
        if shared := np.count_nonzero(find(joined.keys, tagger.memory.keys) >= 0):
            raise InputError(
                f"{model} shares {shared:,} photos with the models before it, and they would "
                "count twice. Merge separate shards, or add photos with `weblearn train --from`."
            )
        for name, value in given.items():
            ours, theirs = getattr(settings, name), tagger.settings["asked"][name]
            if value is None and ours != theirs:
                _log.warning("%s has %s %s; the first model's %s holds.", model, name, theirs, ours)
        joined = memory.join([joined, tagger.memory], settings.min_count)
        spellings = tagger.spellings | spellings
        reference = reference if reference.encoder else tagger
    spec = reference.encoder
    if encoder:
        spec = named_encoder(reference.signature, spec, encoder, models[0])
    merged = consolidate(joined, settings, spec, text_models.for_training(settings, spec))
    merged = dataclasses.replace(merged, spellings=spellings)
    if out is not None:
        save(merged, out)
    return merged
