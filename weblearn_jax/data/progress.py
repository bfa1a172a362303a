"""The progress bar of a pass over photos."""

from collections.abc import Iterable

from tqdm import tqdm


def photo_bar(label: str, total: int | None, photos: Iterable | None = None) -> tqdm:
    """It shows only on a terminal, once the pass has taken a second, and leaves nothing behind."""
    return tqdm(photos, label, total, leave=False, unit=" photos", disable=None, delay=1)
