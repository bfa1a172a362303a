"""The one pass over the photos, shared among all the devices and processes of a run."""

import logging
import zlib
from collections.abc import Iterator

import jax
import numpy as np

from weblearn_jax import ocl
from weblearn_jax.core import devices
from weblearn_jax.core.errors import InputError
from weblearn_jax.core.types import Batch
from weblearn_jax.core.vectors import unit_rows
from weblearn_jax.storage.checkpoint import Checkpoint
from weblearn_jax.tagging import memory
from weblearn_jax.tagging.memory import Memory
from weblearn_jax.workflows import hosts
from weblearn_jax.workflows.inputs import table_of
from weblearn_jax.workflows.keys import BY_ID, BY_WORDS, EXACT, Keys, matches
from weblearn_jax.workflows.training_set import TrainingSet

_BLOCK_ROWS = 4096

_log = logging.getLogger(__name__)


def absorb(data: TrainingSet, earlier: Memory | None, checkpoint: Checkpoint) -> Memory:
    """The memory of the photos that the earlier one lacks."""
    sums, keys = _sum_up(data, earlier, checkpoint)
    fresh = _fresh_rows(data, matches(earlier, keys))
    fresh = fresh[np.argsort(keys[fresh, EXACT], kind="stable")]
    drawn = fresh[: memory.SAMPLE_PHOTOS]
    features = np.asarray(_half_unit_rows(table_of(data.source)[drawn]))
    sample = Batch(features, data.lists.padded(drawn))  # type: ignore[arg-type]
    aliases = np.sort(keys[fresh, BY_ID:], axis=None)
    return Memory(data.lists.words, sums, keys[fresh, EXACT], sample, aliases)


def _fresh_rows(data: TrainingSet, known: np.ndarray) -> np.ndarray:
    """The photos that were not left out. The user is told about the others."""
    fresh = np.flatnonzero(~known.any(1))
    edited = np.flatnonzero(known[:, BY_ID] & ~known[:, EXACT] & ~known[:, BY_WORDS])
    if len(edited):
        _log.warning(
            "The words of %s learned photos have changed, such as those of %r. A model cannot "
            "unlearn, so it keeps the old ones. To use the new, train on all the photos afresh.",
            f"{len(edited):,}",
            data.source.ids(edited[:1].tolist())[0],
        )
    if not len(fresh):
        raise InputError(
            f"The model has already learned all {len(known):,} photos of {data.source.path}, "
            "so it is left as it is."
        )
    if len(fresh) < len(known):
        _log.warning("Left out %s photos already learned.", f"{len(known) - len(fresh):,}")
    return fresh


def _sum_up(
    data: TrainingSet, earlier: Memory | None, checkpoint: Checkpoint
) -> tuple[ocl.Sums, Keys]:
    """Processes share the photos. Within each, devices share a block's rows and the word table."""
    (photos, num_features), num_words = table_of(data.source).shape, len(data.lists.words)
    recipe = "\n".join(data.lists.words)
    hosts.require_same(zlib.crc32(data.lists.digests.data, zlib.crc32(ascii(recipe).encode())))
    rows, keys = hosts.own_rows(photos), np.zeros((photos, 3), np.uint64)

    def unseen_batches() -> Iterator[tuple[Batch, np.ndarray]]:
        start = rows[0]
        for batch, block_keys in data.batches(_BLOCK_ROWS, rows):
            keys[start : start + len(block_keys)] = block_keys
            start += len(block_keys)
            repeats = np.any(matches(earlier, block_keys), axis=1)
            yield _without(batch, repeats), block_keys[~repeats]

    by_words, whole = devices.by_rows(), devices.replicated()
    layout = ocl.Sums(whole, by_words, by_words, whole, whole)  # type: ignore[arg-type]
    shape = num_features, devices.filled(num_words)
    empty = jax.jit(ocl.empty_sums, static_argnums=(0, 1), out_shardings=layout)
    add = jax.jit(_add, donate_argnums=0, out_shardings=layout)

    def step(sums: ocl.Sums, batch: Batch) -> ocl.Sums:
        features, words = map(np.asarray, batch)
        return add(sums, Batch(devices.split_rows(features), devices.split_rows(words, -1)))

    with hosts.together():
        sums = checkpoint.fold(step, lambda: empty(*shape), unseen_batches, f"{shape} {recipe}")
        sums = jax.device_get(sums)
    # Each key is zero in all processes but one. JAX has no 64-bit integers, so it goes in halves.
    sums, halves = hosts.total((sums.of_first(num_words), keys.view(np.uint32)))
    return sums, halves.view(np.uint64)


def _without(batch: Batch, repeats: np.ndarray) -> Batch:
    if not repeats.any():
        return batch
    features, words = np.array(batch.features), np.array(batch.words)
    features[: len(repeats)][repeats], words[: len(repeats)][repeats] = 0, -1
    return Batch(features, words)  # type: ignore[arg-type]


def _add(sums: ocl.Sums, batch: Batch) -> ocl.Sums:
    return ocl.accumulate(sums, Batch(unit_rows(batch.features), batch.words))


@jax.jit
def _half_unit_rows(features: np.ndarray) -> jax.Array:
    return unit_rows(features).astype(np.float16)
