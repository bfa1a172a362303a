"""A trained model with everything that the commands need: opening it, and saving it."""

import contextlib
import dataclasses
import itertools
import logging
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from weblearn_jax.core.errors import InputError
from weblearn_jax.core.html_table import html_table
from weblearn_jax.core.types import Predictor
from weblearn_jax.data.features import EncoderSpec
from weblearn_jax.data.signature import Signature
from weblearn_jax.storage import container, model_file
from weblearn_jax.storage.outputs import claimed
from weblearn_jax.tagging import copies
from weblearn_jax.tagging.lexicon import Lexicon, TowerLexicon
from weblearn_jax.tagging.marks import Marks
from weblearn_jax.tagging.memory import Memory

_log = logging.getLogger(__name__)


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
    feature_origin: np.ndarray | None = None  # Taken from features that lie far from zero.
    spellings: dict[str, str] = dataclasses.field(default_factory=dict)  # As "nasa": "Space|NASA".
    marks: Marks | None = None
    taught: int = 0  # How many words, the last ones, only marks have taught.

    @property
    def marked_words(self) -> list[str]:
        columns = getattr(self.predictor, "marked_words", None)
        return [] if columns is None else [self.words[column] for column in columns.tolist()]

    def without_taught(self) -> "Tagger":
        """With the words that the memory and the lexicon know of."""
        if not self.taught:
            return self
        kept = len(self.words) - self.taught
        parts: dict[str, Any] = {"words": self.words[:kept], "counts": self.counts[:kept]}
        predictor = self.predictor.select(np.arange(kept))
        return dataclasses.replace(self, **parts, predictor=predictor, taught=0)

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

    def _repr_html_(self) -> str:
        more = ", ..." * (len(self.words) > 8)
        return html_table(
            {
                "Method": self.method,
                "Words": f"{len(self.words):,}: {', '.join(self.words[:8])}{more}",
                "Photos": f"{self.photos:,}",
                "Encoder": self.encoder and self.encoder.name,
                "Corrected words": ", ".join(self.marked_words) or None,
            }
        )


ModelLike = Tagger | str | os.PathLike


def load(model: ModelLike, *, memory: bool = True) -> Tagger:
    """Opens a model file; a `Tagger` is returned as it is.

    Args:
      model: The path.
      memory: False leaves unread what only further training needs, which is most of the file.
    """
    return model if isinstance(model, Tagger) else Tagger(**model_file.read(Path(model), memory))


def load_teachable(model: ModelLike) -> Tagger:
    tagger = load(model)
    if tagger.memory is None:
        raise InputError(
            f"{model} keeps no sums, so it cannot learn more. That takes a model trained by the "
            "default method, and not a slim export of one."
        )
    return tagger


def save(tagger: Tagger, path: str | os.PathLike) -> None:
    """Writes one safetensors file, atomically."""
    with saving(path, teachable=tagger.memory is not None) as write:
        write(tagger)


@contextlib.contextmanager
def saving(
    out: str | os.PathLike | None, *, teachable: bool, made_from: Sequence[ModelLike | None] = ()
) -> Iterator[Callable[..., None]]:
    """Claims `out` before the work starts, and yields the function that saves a model there.

    Sums may be all that is left of their photos. So a model that keeps them is not replaced by one
    that does not, and is set aside if the new one lacks most of its photos. To judge that by
    another model's photos, give that model to the function too.

    Args:
      out: If None, nothing is saved.
      teachable: Whether the new model will keep sums.
      made_from: Models that the new one goes on from, so that replacing them loses nothing.
    """
    if out is None:
        yield lambda *_: None
        return
    with claimed(out, "a weblearn model", container.holds(model_file.KIND)) as path:
        at_stake = False
        with contextlib.suppress(InputError):  # It is new, empty or damaged.
            at_stake = model_file.keeps_sums(path)
        if at_stake and not teachable:
            raise InputError(
                f"{out} can learn more, and this model cannot, so replacing it would lose its "
                "sums. Give --out another path, or delete it first."
            )
        sources = [Path(m).resolve() for m in made_from if isinstance(m, str | os.PathLike)]

        def write(tagger: Tagger, successor: Tagger | None = None) -> None:
            if at_stake and path not in sources and _loses_most(path, successor or tagger):
                _set_aside(path, "photos")
            elif path not in sources and _loses_marks(path, successor or tagger):
                _set_aside(path, "marks")
            model_file.write(path, tagger)

        yield write


def _loses_most(path: Path, new: Tagger) -> bool:
    try:
        old = load(path)
    except InputError:
        return False
    assert old.memory and new.memory
    kept = copies.find(new.memory.ledger.sketches, old.memory.ledger.sketches) >= 0
    return 2 * kept.sum() < len(kept)


def _loses_marks(path: Path, new: Tagger) -> bool:
    with contextlib.suppress(InputError):
        old = load(path, memory=False).marks
        return bool(old and not (new.marks and new.marks.includes(old)))
    return False


def _set_aside(path: Path, lost: str) -> None:
    names = (path.with_name(f"{path.name}.replaced-{number}") for number in itertools.count(1))
    aside = next(name for name in names if not name.exists())
    shutil.copy2(path, aside)
    _log.warning(
        "%s had learned %s that the new model has not, so it is kept as %s. "
        "To add to a model, use `train --from`.",
        path,
        lost,
        aside.name,
    )
