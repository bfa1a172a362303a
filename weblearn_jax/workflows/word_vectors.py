"""Text embeddings of a vocabulary, cached because they cost more than the rest of a small run."""

import contextlib
import logging
from collections.abc import Sequence

import numpy as np

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.cache import cache_folder
from weblearn_jax.data.store.journal import digest
from weblearn_jax.encoders.weights import WEIGHTS, Pretrained
from weblearn_jax.storage import container

_KIND = "word vector cache"
_MOST_CACHED = 100_000

_log = logging.getLogger(__name__)


def word_vectors(text_encoder: Pretrained, words: Sequence[str]) -> np.ndarray:
    """One float16 row for each word."""
    weights = text_encoder.file(WEIGHTS).stat()
    name = digest(f"{text_encoder.name} {weights.st_size} {weights.st_mtime_ns}")
    path = cache_folder("words") / f"{name}.safetensors"
    table: dict[str, np.ndarray] = {}
    with contextlib.suppress(InputError), container.read(path, _KIND) as (description, group):
        table = dict(zip(description["words"], group("words")["vectors"], strict=True))

    if new := [word for word in words if word not in table]:
        _log.info("Embedding %s words with %s.", f"{len(new):,}", text_encoder.name)
        table.update(zip(new, encode(text_encoder, new), strict=True))
        kept = list(table if len(table) <= _MOST_CACHED else words)
        vectors = np.stack([table[word] for word in kept])
        with contextlib.suppress(OSError):  # A cache that cannot be written only costs time.
            container.write(path, _KIND, {"words": kept}, {"words": {"vectors": vectors}})
    return np.stack([table[word] for word in words])


def encode(text_encoder: Pretrained, words: Sequence[str]) -> np.ndarray:
    from weblearn_jax.encoders.bert import TextEncoder  # Flax is slow to import.

    return TextEncoder(text_encoder).encode(words).astype(np.float16)
