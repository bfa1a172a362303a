"""Training by minibatches in a random order: OCL exactly as its paper runs it."""

from collections.abc import Iterator

import jax
import numpy as np

from weblearn_jax import ocl
from weblearn_jax.core.types import Batch, LinearModel
from weblearn_jax.core.vectors import unit_rows
from weblearn_jax.storage.checkpoint import Checkpoint
from weblearn_jax.workflows.inputs import table_of
from weblearn_jax.workflows.settings import Settings
from weblearn_jax.workflows.training_set import TrainingSet

PAPER_RANK = 1000
PAPER_BATCH_SIZE = 256


def ocl_paper(data: TrainingSet, settings: Settings, checkpoint: Checkpoint) -> LinearModel:
    """Algorithm 1 alone, with the paper's constants, in one pass."""
    (photos, num_features), num_words = table_of(data.source).shape, len(data.lists.words)

    def start() -> ocl.State:
        return ocl.init(
            jax.random.key(settings.seed),
            ocl.Hyper(ridge=settings.ridge or 0.0),
            num_features=num_features,
            num_words=num_words,
            rank=settings.rank or min(PAPER_RANK, num_features, num_words),
            batch_size=PAPER_BATCH_SIZE,
        )

    def batches() -> Iterator[tuple[Batch, np.ndarray]]:
        order = np.random.default_rng(settings.seed).permutation(photos)
        return data.batches(PAPER_BATCH_SIZE, order)

    return ocl.model(checkpoint.fold(_step, start, batches, repr((settings, data.lists.words))))


@jax.jit(donate_argnums=0)
def _step(state: ocl.State, batch: Batch) -> ocl.State:
    return ocl.update(state, Batch(unit_rows(batch.features), batch.words))[0]
