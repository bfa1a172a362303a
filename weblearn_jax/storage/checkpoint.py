"""Resuming a pass over the data after a crash."""

import logging
import time
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np

from weblearn_jax.core.errors import InputError
from weblearn_jax.storage import container

State = TypeVar("State")
Block = TypeVar("Block")

_log = logging.getLogger(__name__)


class Checkpoint:
    """A file beside the model being trained, which holds the state of the pass so far."""

    def __init__(self, out: Path | None, seconds: float) -> None:
        process = f".{jax.process_index()}" if jax.process_count() > 1 else ""
        self._path = None if out is None else out.with_name(f".{out.name}{process}.checkpoint")
        self._seconds = seconds

    def fold(
        self,
        step: Callable[[State, Block], State],
        start: Callable[[], State],
        blocks: Callable[[], Iterable[tuple[Block, np.ndarray]]],
        recipe: str,
    ) -> State:
        """`functools.reduce`, from the saved state if the blocks before it are still the same.

        Args:
          step: Adds a block to the state.
          start: Makes the first state.
          blocks: Makes a pass over the blocks, each with an array that changes when it does.
          recipe: Whatever else the result depends on.
        """
        state, digest, position = start(), zlib.crc32(recipe.encode()), 0
        done, expected, leaves = self._saved()
        saved_at = time.monotonic()
        for position, (block, stamp) in enumerate(blocks(), 1):
            digest = zlib.crc32(stamp.tobytes(), digest)
            if position == done and digest != expected:
                break
            if position == done:
                _log.info("Resuming from %s.", self._path)
                state, leaves = jax.tree.unflatten(jax.tree.structure(state), leaves), []
            elif position > done:
                state = jax.block_until_ready(step(state, block))
                if self._path and time.monotonic() - saved_at >= self._seconds:
                    arrays = {str(index): x for index, x in enumerate(jax.tree.leaves(state))}
                    description = {"position": position, "digest": digest}
                    container.write(self._path, "checkpoint", description, {"state": arrays})
                    saved_at = time.monotonic()
        if not leaves:
            return state
        _log.warning("The source or the settings changed since the checkpoint; starting again.")
        self.discard()
        del state, leaves
        return self.fold(step, start, blocks, recipe)

    def discard(self) -> None:
        if self._path:
            self._path.unlink(missing_ok=True)

    def _saved(self) -> tuple[int, int, list[Any]]:
        if self._path and self._path.exists():
            try:
                with container.read(self._path, "checkpoint") as (description, group):
                    return (
                        description["position"],
                        description["digest"],
                        [*group("state").values()],
                    )
            except InputError as error:
                _log.warning("%s Starting again.", error)
        return 0, 0, []
