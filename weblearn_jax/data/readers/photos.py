"""Photos with no captions: one file, a folder, or folders named after a class or a query."""

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.discovery.catalogue import Catalogue
from weblearn_jax.data.discovery.names import (
    as_id,
    is_generic_folder,
    is_media,
    is_split_folder,
    split_of_folder,
)
from weblearn_jax.data.discovery.request import Request
from weblearn_jax.data.items import Item, Media
from weblearn_jax.data.source import Source


def read(request: Request) -> Source | None:
    folder = request.photo_folder
    if request.named_file or not folder.photos:
        return None
    if flag := next((k for k, v in request.options.items() if v and k.endswith("_column")), None):
        raise InputError(f"{request.path} has no caption table with the column of --{flag}.")
    for file in request.files_ending(".json"):
        if file.parent == request.folder.root:
            request.pass_over(
                file, f"{file} is in no known layout. Name it with --captions to see why."
            )
    classes = [_class_of(path) for path in folder.photos]
    has_classes = len(set(classes) - {()}) > 1
    items = (
        Item(
            as_id(path), (), tags if has_classes else (), split_of_folder(path), folder.media(path)
        )
        for path, tags in zip(folder.photos, classes, strict=True)
    )
    layout = "folders named after classes" if has_classes else "photos without captions"
    return Catalogue(request.path, layout, [*items, *folder.skipped])


def read_one(request: Request) -> Source | None:
    path = request.path
    if request.is_folder or not is_media(path.name):
        return None
    return Catalogue(path, "one photo", [Item(as_id(path.name), media=Media(path, path.name))])


def _class_of(path: str) -> tuple[str, ...]:
    """The innermost folder that is neither a split nor just `images`."""
    folders = as_id(path).split("/")[:-1]
    named = [f for f in folders if not is_split_folder(f) and not is_generic_folder(f)]
    return tuple(named[-1:])
