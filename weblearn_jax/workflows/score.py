"""The whole table of scores."""

import os
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np
from jaxtyping import Array

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.atomic import replacing
from weblearn_jax.data.options import ReadOptions
from weblearn_jax.storage.tagger import ModelLike, load
from weblearn_jax.workflows.inputs import SourceLike, features_for, opened
from weblearn_jax.workflows.open_vocabulary import listed, predictor_for
from weblearn_jax.workflows.scoring import all_scores, score_blocks


class Scores(NamedTuple):
    ids: np.ndarray  # (n,)
    words: np.ndarray  # (m,)
    through_related: np.ndarray  # (m,), true for a word outside the vocabulary.
    scores: np.ndarray  # (n, m)


def score(
    model: ModelLike,
    source: SourceLike,
    out: str | os.PathLike | None = None,
    *,
    words: str | Sequence[str] | None = None,
    encoder: str | None = None,
    **options: Unpack[ReadOptions],
) -> Scores:
    """Every photo's score for every word.

    Args:
        model: A model or its path.
        source: Photos or a feature store.
        out: An .npz file for the result. The scores then go straight to it and come back
            memory-mapped, so they need not fit in memory.
        words: Any words; the whole vocabulary by default.
        encoder: For photos, where the model's own encoder has moved or is not recorded.
        **options: How to read the source.
    """
    if out is not None:
        _check_destination(Path(out))
    tagger, photos = load(model, memory=False), opened(source, options)
    chosen = tagger.words if words is None else listed(words)
    predictor = tagger.predictor if words is None else predictor_for(tagger, chosen, encoder)
    photos = features_for(tagger, photos, encoder)
    known = set(tagger.words)
    ids, related = np.array(photos.ids()), np.array([word not in known for word in chosen])
    labels = {"ids": ids, "words": np.array(chosen), "through_related": related}
    if out is None:
        return Scores(**labels, scores=all_scores(predictor, len(chosen), photos))
    shape = len(ids), len(chosen)
    offset = _write(Path(out), labels, shape, score_blocks(predictor, len(chosen), photos))
    return Scores(**labels, scores=np.memmap(out, "<f4", "r", offset, shape))


def _check_destination(path: Path) -> None:
    if path.is_file() and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if set(archive.namelist()) == {f"{name}.npy" for name in Scores._fields}:
                return
    if path.exists() and (path.is_dir() or path.stat().st_size):
        raise InputError(
            f"{path} exists and is not a file from `weblearn score`, so it is left as it is. "
            "Give --out another path."
        )


def _write(
    path: Path,
    labels: dict[str, np.ndarray],
    shape: tuple[int, int],
    blocks: Iterable[tuple[np.ndarray, Array]],
) -> int:
    """Writes the .npz a block at a time, and returns where the scores begin in it."""
    with replacing(path) as scratch, scratch.open("wb") as file, zipfile.ZipFile(file, "w") as npz:
        for name, array in labels.items():
            with npz.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
        with npz.open("scores.npy", "w", force_zip64=True) as member:
            header = {"descr": "<f4", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
            offset = file.tell()
            for rows, scores in blocks:
                member.write(np.ascontiguousarray(np.asarray(scores)[: len(rows)], "<f4").data)
    return offset
