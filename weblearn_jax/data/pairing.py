"""Joining the rows of caption files to the photos on disk, by name."""

import itertools
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.catalogue import Catalogue, Rows
from weblearn_jax.data.finder import Finder
from weblearn_jax.data.items import Item, Skip
from weblearn_jax.data.names import SPLIT_WORD, as_id, is_url, split_of_file
from weblearn_jax.data.request import Request

_log = logging.getLogger(__name__)

_ROWS_THAT_CHOOSE_THE_RULE = 2000
_LEAVES_ITS_FOLDER = ("/", "../", "~/")


def pair(
    request: Request, layout: str, files: Sequence[Path], read_rows: Callable[[Path], Rows]
) -> Catalogue | None:
    """The photos of the request with the text of these files; None if there are no files."""
    if not files:
        return None
    require_one_set(request, files)

    def rows() -> Iterator[Item | Skip]:
        mentioned: set[str] = set()
        for file in files:
            yield from _with_photos(request, file, iter(read_rows(file)), mentioned)
        folder = request.photo_folder
        if request.names_photo_folder:
            if not request.options.get("split"):
                unmentioned = (path for path in folder.photos if path not in mentioned)
                yield from (Item(as_id(path), media=folder.media(path)) for path in unmentioned)
            yield from folder.skipped
        elif not mentioned:
            yield from folder.skipped

    return Catalogue(request.path, layout, rows())


def require_one_set(request: Request, files: Sequence[Path]) -> None:
    """Files belong together if their names differ only in numbers and in split names."""
    if len({re.sub(r"\d+", "", SPLIT_WORD.sub("", file.name.lower())) for file in files}) > 1:
        names = ", ".join(str(file.relative_to(request.folder.root)) for file in files[:5])
        raise InputError(
            f"{request.path} has several caption files ({names}). Choose one with --captions."
        )


def clean_name(name: str) -> str:
    """A photo's name as a caption file gives it, with forward slashes and no leading "./"."""
    return name if is_url(name) else name.replace("\\", "/").removeprefix("./")


def _with_photos(
    request: Request, file: Path, rows: Iterator[Item | Skip], mentioned: set[str]
) -> Iterator[Item | Skip]:
    folder = request.photo_folder
    head = list(itertools.islice(rows, _ROWS_THAT_CHOOSE_THE_RULE))
    if not head:
        raise InputError(f"{file} holds no captions.")
    first_names = [clean_name(row.id) for row in head if isinstance(row, Item)]
    finder = Finder(folder, file, first_names, search_all=request.names_photo_folder)
    file_split = None
    if not request.named_file:
        file_split = split_of_file(file.relative_to(request.folder.root).as_posix())

    outside = None
    for row in itertools.chain(head, rows):
        if isinstance(row, Skip):
            yield row
            continue
        name, split = clean_name(row.id), row.split or file_split
        if path := finder.find(name):
            media = None if path in mentioned else folder.media(path)  # The first row's counts.
            mentioned.add(path)
            yield Item(as_id(path), row.captions, row.tags, split, media)
        else:
            if name.startswith(_LEAVES_ITS_FOLDER) or name[1:3] == ":/":
                outside = name
            yield Item(name, row.captions, row.tags, split)
    if outside:
        _log.warning(
            "%s names photos outside the source, such as %r. They are read only if --photo_dir "
            "names their folder.",
            file,
            outside,
        )
