"""Notices about a source, which a process gives once however many queries it runs."""

import logging
import os
from pathlib import Path

_given: set[tuple[Path, str]] = set()


def warn_once(log: logging.Logger, source: str | os.PathLike, message: str) -> None:
    if (notice := (Path(source).absolute(), message)) not in _given:
        _given.add(notice)
        log.warning("%s", message)


def reset() -> None:
    """Each command starts afresh, even where one process runs several."""
    _given.clear()
