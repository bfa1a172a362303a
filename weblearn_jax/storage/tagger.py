"""A trained model with everything that the commands need, and its file."""

import contextlib
import dataclasses
import importlib
import os
from pathlib import Path
from typing import Any

import numpy as np

from weblearn_jax.core.errors import InputError
from weblearn_jax.core.types import Batch, Predictor
from weblearn_jax.data.features import EncoderSpec
from weblearn_jax.data.signature import Signature
from weblearn_jax.ocl import Sums
from weblearn_jax.storage import container
from weblearn_jax.tagging.lexicon import Lexicon, TowerLexicon
from weblearn_jax.tagging.memory import Memory

# Each predictor is a flat NamedTuple of arrays, saved field by field under one of these names.
# The names and the fields are part of the format. Classes are imported only when needed.
_PREDICTORS = {
    "linear": ("weblearn_jax.core.types", "LinearModel"),
    "calibrated": ("weblearn_jax.tagging.classifier", "Classifier"),
    "concepts": ("weblearn_jax.mil.predict", "ConceptModel"),
    "mapped_concepts": ("weblearn_jax.baselines.adaptation.predictor", "MappedConceptModel"),
}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Tagger:
    """Column j of the predictor's scores belongs to `words[j]`, seen in `counts[j]` photos."""

    method: str
    words: list[str]
    counts: np.ndarray
    photos: int
    mean_feature: np.ndarray  # Of the training photos, at unit length.
    encoder: EncoderSpec | None  # None if the features came without a record of it.
    predictor: Predictor
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)  # Plain JSON.
    lexicon: Lexicon | TowerLexicon | None = None
    memory: Memory | None = None
    feature_power: np.ndarray | None = None  # The mean square of each of their coordinates.
    spellings: dict[str, str] = dataclasses.field(default_factory=dict)  # As "nasa": "Space|NASA".

    @property
    def has_tower(self) -> bool:
        """Whether its words start from its encoder's text tower."""
        return isinstance(self.lexicon, TowerLexicon)

    @property
    def signature(self) -> Signature:
        return Signature(self.mean_feature, self.feature_power)

    @property
    def num_features(self) -> int:
        return len(self.mean_feature)

    def save(self, path: str | os.PathLike) -> None:
        """Writes the model file. Only an earlier model is ever replaced."""
        save(self, path)

    def __repr__(self) -> str:
        return f"<Tagger: {self.method}, {len(self.words):,} words, {self.photos:,} photos>"


ModelLike = Tagger | str | os.PathLike


def check_destination(path: str | os.PathLike | None) -> None:
    """Refuses a path that `save` would refuse. Call it before training."""
    if path is not None:
        container.check_destination(Path(path), "model")


def save(tagger: Tagger, path: str | os.PathLike) -> None:
    """Writes one safetensors file, atomically. Only an earlier model is ever replaced."""
    check_destination(path)
    predictor: Any = tagger.predictor
    kinds = {place: name for name, place in _PREDICTORS.items()}
    description = {
        "method": tagger.method,
        "predictor": kinds[type(predictor).__module__, type(predictor).__name__],
        "words": list(tagger.words),
        "photos": int(tagger.photos),
        "encoder": tagger.encoder._asdict() if tagger.encoder else None,
        "settings": tagger.settings,
        "spellings": {w: tagger.spellings[w] for w in tagger.words if w in tagger.spellings},
    }
    groups = {
        "training": {
            name: getattr(tagger, name) for name in ("counts", "mean_feature", "feature_power")
        },
        "predictor": predictor._asdict(),
    }
    if tagger.lexicon:
        groups["lexicon"] = arrays = tagger.lexicon._asdict()
        texts = [name for name in ("text_encoder", "rare_words") if name in arrays]
        description["lexicon"] = {name: arrays.pop(name) for name in texts}
    if memory := tagger.memory:
        description["waiting_words"] = memory.words[len(tagger.words) :]
        groups["sums"] = memory.sums._asdict()
        groups["sample"] = memory.sample._asdict()
        groups["seen"] = {"keys": memory.keys, "aliases": memory.aliases}
    container.write(Path(path), "model", description, groups)


def load(model: ModelLike, *, memory: bool = True) -> Tagger:
    """Opens a model file; a `Tagger` is returned as it is.

    Args:
      model: The path.
      memory: False leaves unread what only further training needs, which is most of the file.
    """
    if isinstance(model, Tagger):
        return model
    with container.read(Path(model), "model") as (description, group):
        if description["predictor"] not in _PREDICTORS:
            raise InputError(f"{model} needs a later release. Upgrade weblearn_jax.")
        module, name = _PREDICTORS[description["predictor"]]
        words, encoder = description["words"], description["encoder"]
        if lexicon := description.get("lexicon"):
            kind = Lexicon if "text_encoder" in lexicon else TowerLexicon
            lexicon = kind(**lexicon, **group("lexicon"))
        remembered = None
        if memory and "waiting_words" in description:
            sums, sample = Sums(**group("sums")), Batch(**group("sample"))
            all_words = words + description["waiting_words"]
            remembered = Memory(all_words, sums, sample=sample, **group("seen"))
        return Tagger(
            method=description["method"],
            words=words,
            photos=description["photos"],
            encoder=EncoderSpec(**encoder) if encoder else None,
            predictor=getattr(importlib.import_module(module), name)(**group("predictor")),
            settings=description["settings"],
            spellings=description.get("spellings", {}),
            lexicon=lexicon,
            memory=remembered,
            **group("training"),
        )


def load_teachable(model: ModelLike) -> Tagger:
    tagger = load(model)
    if tagger.memory is None:
        raise InputError(
            f"{model} keeps no sums, so it cannot learn more. That takes a model trained by the "
            "default method, and not a slim export of one."
        )
    return tagger


def keeps_sums(path: str | os.PathLike) -> bool:
    """Whether a model that can learn more is saved here."""
    with contextlib.suppress(InputError), container.read(Path(path), "model") as (description, _):
        return "waiting_words" in description
    return False
