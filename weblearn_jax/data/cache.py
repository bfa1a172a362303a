"""Where results that can be made again are kept."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    """A folder under `$WEBLEARN_CACHE`, or else under `~/.cache/weblearn`."""
    return Path(os.environ.get("WEBLEARN_CACHE") or Path.home() / ".cache" / "weblearn") / name
