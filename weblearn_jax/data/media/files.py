"""Getting at the bytes of a photo or a video."""

import io
import stat
from typing import BinaryIO

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.items import Media
from weblearn_jax.data.media import zips
from weblearn_jax.data.media.held import HeldMedia
from weblearn_jax.data.media.parquet_cells import read_cell

MAX_BYTES = 1 << 30

NO_FILE = "no photo file"  # The item names none, or only a URL.
MISSING = "missing file"


class UnusableMedia(InputError):
    """A photo or video to skip. The message is a short reason that skips are counted under."""


def open_media(media: Media | None, *, any_size: bool = False) -> BinaryIO:
    """The bytes as a file. `any_size` is for decoders that stream, and holds for whole files."""
    if media is None:
        raise UnusableMedia(NO_FILE)
    if isinstance(media, HeldMedia):
        return media.open()
    try:
        status = media.path.stat()
        if media.member is not None and not zips.is_zip(media.path.name):
            return _unpacked(media)
        size = status.st_size if media.size is None else media.size
        if not stat.S_ISREG(status.st_mode):
            raise UnusableMedia("not a file")
        if size == 0:
            raise UnusableMedia("empty file")
        if size > MAX_BYTES and not (any_size and media.size is None):
            raise UnusableMedia(f"more than {MAX_BYTES:,} bytes")
        if media.size is None:
            return media.path.open("rb")
        if media.member is not None:
            return _unpacked(media)
        with media.path.open("rb") as archive:
            archive.seek(media.offset)
            return io.BytesIO(archive.read(size))
    except FileNotFoundError:
        raise UnusableMedia(MISSING) from None
    except OSError as error:
        raise UnusableMedia(f"unreadable file ({error.strerror})") from error


def _unpacked(media: Media) -> BinaryIO:
    try:
        if zips.is_zip(media.path.name):
            with zips.open_file(media.path / str(media.member)) as member:
                data: bytes | None = member.read(media.size or 0)
        else:
            data = read_cell(media)
    except (InputError, ValueError) as error:
        raise UnusableMedia("photo in a damaged archive or table") from error
    if not data:
        raise UnusableMedia(NO_FILE)
    return io.BytesIO(data)
