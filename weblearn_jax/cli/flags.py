"""Flags that several commands share."""

import argparse
from typing import cast

from weblearn_jax.data.options import ReadOptions

_READ_FLAGS = {
    "captions": ("FILE", "the caption file, if it lies elsewhere or there are several"),
    "split": ("NAME", "keep only the items of this split; all lets training take test photos too"),
    "photo_dir": ("DIR", "the folder of the photos, if they lie outside the source"),
    "links_into": ("DIR", "a folder outside the source that its symbolic links may lead into"),
    "photo_column": ("NAME", "the column that names the photo, by heading or by number from 1"),
    "caption_column": ("NAME", "the column of captions"),
    "tag_column": ("NAME", "the column of tags"),
    "split_column": ("NAME", "the column of split names"),
    "tag_separator": ("TEXT", "what parts the tags of a list: a character, space, or none"),
    "text_from": ("PLACES", "where the text is: any of table,text_files,metadata,folders"),
}


def add_source(parser: argparse.ArgumentParser, needed: bool = True) -> None:
    """Adds the SOURCE argument and the flags that say how to read it."""
    source = parser.add_argument(
        "source",
        metavar="SOURCE",
        help="a photo folder or zip, a caption file, shards, a feature store or tfds:NAME",
    )
    source.required = needed  # With nargs="?", a source that follows a flag would not be read.
    group = parser.add_argument_group("reading the source")
    for name, (metavar, description) in _READ_FLAGS.items():
        group.add_argument(f"--{name}", metavar=metavar, help=description)


def read_options(args: argparse.Namespace) -> ReadOptions:
    """The flags of `add_source`, as keyword arguments for a workflow."""
    return cast(ReadOptions, {name: getattr(args, name) for name in _READ_FLAGS})


def positive_int(text: str) -> int:
    """An argparse type for counts."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of 1 or more, not {text!r}")
    return int(text)
