"""Finding the photo that a caption file means by a name."""

import collections
import functools
import posixpath
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.folder import Folder
from weblearn_jax.data.names import folded, is_media, is_url, without_suffix

_PHOTO_FOLDER = re.compile(r"image|img|photo|pic|video|data|train|val|test|^\d+$", re.IGNORECASE)


class Finder:
    """Reads all the names of one caption file by one rule, chosen from its first names.

    If any of those is the path of a photo, every name is a path. Otherwise names are the ends of
    paths (`a.jpg` for `images/a.jpg`), once a leading folder of another machine is taken off. A
    rule for each name would give a missing photo's caption to a namesake in another folder.
    """

    def __init__(
        self, folder: Folder, file: Path, first_names: Sequence[str], *, search_all: bool
    ) -> None:
        """Without `search_all`, only subfolders with names such as `images` are searched."""
        self._folder, self._file, self._search_all = folder, file, search_all
        self._spellings = functools.cache(self._spellings_in)
        self._subfolder = functools.cache(self._find_subfolder)
        roots = (folder.root.absolute(), folder.root.resolve())
        self._roots = tuple(f"{root.as_posix().rstrip('/')}/" for root in roots)
        self._home = self._within(f"{file.absolute().parent.as_posix()}/") or ""

        names = [name for name in first_names if not is_url(name)]
        bases = (base for base in (self._home, "") if any(self._at(base, name) for name in names))
        self._base = next(bases, None)
        self._foreign = self._foreign_folder(names) if self._base is None else None

    def find(self, name: str) -> str | None:
        """The photo's path within the folder, or None if it is not there."""
        if self._base is not None:
            return self._at(self._base, name)
        if self._foreign is not None and name.startswith(self._foreign):
            return self._only(name, self._ending_in(name.removeprefix(self._foreign)))
        return None

    def _within(self, absolute: str) -> str | None:
        return next((absolute[len(r) :] for r in self._roots if absolute.startswith(r)), None)

    def _at(self, base: str, name: str) -> str | None:
        parent, _, leaf = posixpath.normpath(self._within(name) or base + name).rpartition("/")
        prefix = (
            None if name.startswith("/") and not self._within(name) else self._subfolder(parent)
        )
        if prefix is None:
            return None
        fits = self._spellings(prefix).get(folded(leaf), ())
        return prefix + leaf if leaf in fits else self._only(name, [prefix + fit for fit in fits])

    def _find_subfolder(self, path: str) -> str | None:
        """The prefix of a subfolder as the disk spells it. No listing holds "..", so it is None."""
        prefix = ""
        for part in filter(None, path.split("/")):
            fits = [f for f in self._folder.listing(prefix).folders if folded(f) == folded(part)]
            if part not in fits and len(fits) != 1:
                return None
            prefix += f"{part if part in fits else fits[0]}/"
        return prefix

    def _spellings_in(self, prefix: str) -> dict[str, list[str]]:
        return _by_file_name(self._folder.listing(prefix).files)

    @functools.cached_property
    def _searched(self) -> dict[str, list[str]]:
        folder = self._folder
        if self._search_all:
            # A caption file among photos, such as train/metadata.csv, speaks of those alone.
            near = [path for path in folder.photos if path.startswith(self._home)]
            return _by_file_name(near or folder.photos)
        files, subfolders = folder.listing()
        likely = filter(_PHOTO_FOLDER.search, subfolders)
        return _by_file_name(files + [path for name in likely for path in folder.walk(f"{name}/")])

    def _ending_in(self, tail: str) -> list[str]:
        ending = f"/{folded(tail)}"
        return [
            path
            for path in self._searched.get(ending.rpartition("/")[2], ())
            if any(f"/{folded(form)}".endswith(ending) for form in (path, without_suffix(path)))
        ]

    def _foreign_folder(self, names: Iterable[str]) -> str | None:
        """The start that the names share and the photos lack; None if no photo fits a name."""
        votes: collections.Counter[str] = collections.Counter()
        for name in names:
            if folded(name.rpartition("/")[2]) in self._searched and "../" not in name:
                cuts = (0, *(slash.end() for slash in re.finditer("/", name)))
                votes[name[: next(cut for cut in cuts if self._ending_in(name[cut:]))]] += 1
        return "" if "" in votes else max(votes, key=votes.__getitem__, default=None)

    def _only(self, name: str, fits: Sequence[str]) -> str | None:
        if len(fits) > 1:
            raise InputError(
                f"{self._file} names the photo {name!r}, which could be {fits[0]!r} or "
                f"{fits[1]!r}. Give its whole path, or name the right folder with --photo_dir."
            )
        return fits[0] if fits else None


def _by_file_name(paths: Iterable[str]) -> dict[str, list[str]]:
    """Photos under their folded file names, with and without the suffix."""
    index: dict[str, list[str]] = {}
    for path in filter(is_media, paths):
        name = folded(path.rpartition("/")[2])
        index.setdefault(name, []).append(path)
        index.setdefault(without_suffix(name), []).append(path)
    return index
