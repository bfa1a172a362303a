"""The files under one folder. Photos are found by listing it, never by opening a given path."""

import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from weblearn_jax.data.discovery.names import as_id, is_media, natural_order
from weblearn_jax.data.items import Media, Skip

_CLUTTER = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}


class Listing(NamedTuple):
    files: list[str]
    folders: list[str]


class Folder:
    """Lists each subfolder once, when first asked. Paths are relative, with forward slashes."""

    def __init__(self, root: Path, links_into: str | Path | None = None) -> None:
        self.root = root
        self.skipped: list[Skip] = []
        self._allowed = [Path(folder).resolve() for folder in (root, links_into) if folder]
        self._listings: dict[str, Listing] = {}

    def listing(self, prefix: str = "") -> Listing:
        """The names directly in a subfolder, which is given as "" or as "a/b/"."""
        if prefix not in self._listings:
            self._listings[prefix] = self._list(prefix)
        return self._listings[prefix]

    def walk(self, prefix: str = "", depth: float = math.inf) -> Iterator[str]:
        """Every file under a subfolder, down to `depth` folders below it, in natural order."""
        files, folders = self.listing(prefix)
        yield from (prefix + name for name in files)
        for name in folders if depth else ():
            yield from self.walk(f"{prefix}{name}/", depth - 1)

    @functools.cached_property
    def photos(self) -> list[str]:
        """Every photo and video."""
        return [path for path in self.walk() if is_media(path)]

    def media(self, path: str) -> Media:
        return Media(self.root / path, path.rpartition("/")[2])

    def _list(self, prefix: str) -> Listing:
        listing = Listing([], [])
        try:
            with os.scandir(self.root / prefix) as found:
                entries = sorted(found, key=lambda entry: natural_order(entry.name))
        except PermissionError:
            if not prefix:
                raise
            self.skipped.append(Skip(as_id(prefix), "no permission to list the folder"))
            return listing
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _CLUTTER:
                continue
            if entry.is_symlink() and (reason := self._objection_to_link(prefix, entry.name)):
                self.skipped.append(Skip(as_id(prefix + entry.name), reason))
            elif entry.is_dir():
                listing.folders.append(entry.name)
            elif entry.is_file():
                listing.files.append(entry.name)
        return listing

    def _objection_to_link(self, prefix: str, name: str) -> str | None:
        link = self.root / prefix / name
        if not os.path.exists(link):  # noqa: PTH110 (Path.exists raises for a forbidden target.)
            return "broken link"
        target = link.resolve()
        if not any(map(target.is_relative_to, self._allowed)):
            return "link that leads out of the source (name its folder with --links_into)"
        if target.is_dir():
            above = (self.root / part for part in Path(prefix, name).parents)
            if any(folder.resolve().is_relative_to(target) for folder in above):
                return "link to a folder that holds it"
        return None
