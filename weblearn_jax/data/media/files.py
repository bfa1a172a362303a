"""Getting at the bytes of a photo or a video."""

import io
import stat
from typing import BinaryIO

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.items import Media

MAX_BYTES = 1 << 30

NO_FILE = "no photo file"  # The item names none, or only a URL.
MISSING = "missing file"


class UnusableMedia(InputError):
    """A photo or video to skip. The message is a short reason that skips are counted under."""


def open_media(media: Media | None, *, any_size: bool = False) -> BinaryIO:
    """The bytes as a file. `any_size` is for decoders that stream, and holds for whole files."""
    if media is None:
        raise UnusableMedia(NO_FILE)
    try:
        status = media.path.stat()
        size = status.st_size if media.size is None else media.size
        if not stat.S_ISREG(status.st_mode):
            raise UnusableMedia("not a file")
        if size == 0:
            raise UnusableMedia("empty file")
        if size > MAX_BYTES and not (any_size and media.size is None):
            raise UnusableMedia(f"more than {MAX_BYTES:,} bytes")
        if media.size is None:
            return media.path.open("rb")
        with media.path.open("rb") as archive:
            archive.seek(media.offset)
            return io.BytesIO(archive.read(size))
    except FileNotFoundError:
        raise UnusableMedia(MISSING) from None
    except OSError as error:
        raise UnusableMedia(f"unreadable file ({error.strerror})") from error
