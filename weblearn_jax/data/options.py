"""What a user can say about how a source is read. The command line imports this: keep it light."""

from pathlib import Path
from typing import TypedDict


class ReadOptions(TypedDict, total=False):
    """Each is the flag of the same name; None is the same as leaving it out."""

    captions: str | Path | None
    split: str | None
    photo_dir: str | Path | None
    links_into: str | Path | None
    photo_column: str | None
    caption_column: str | None
    tag_column: str | None
    split_column: str | None
    tag_separator: str | None
    text_from: str | None
