"""Where the members of a tar file lie. Nothing is unpacked."""

import os
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from weblearn_jax.data.discovery.names import as_id
from weblearn_jax.data.items import Media, Skip

# Damaged headers reach int() and read() with whatever they hold.
_DAMAGE = (tarfile.TarError, ValueError, OverflowError, MemoryError, RecursionError)


def tar_members(path: Path, file: BinaryIO) -> Iterator[Media | Skip]:
    """Each whole, plain file in the archive, and a skip for whatever else there is."""
    length, end = os.fstat(file.fileno()).st_size, 0
    try:
        with tarfile.open(fileobj=file, mode="r:") as archive:
            for member in archive:
                if member.size < 0 or member.offset_data + member.size > length:
                    break
                end = archive.offset
                name = as_id(member.name).removeprefix("./")
                if member.isdir() or name.rpartition("/")[2].startswith("."):
                    continue
                if not member.isfile() or member.issparse():
                    yield Skip(f"{path}, {name}", "shard member that is not a plain file")
                else:
                    yield Media(path, name, member.offset_data, member.size)
    except _DAMAGE:
        pass  # Reported below, along with the damage at which tarfile stops without a word.
    # A whole archive ends in blocks of zeros.
    file.seek(min(end, length))
    rest = file.read(1 << 20)
    if not rest or rest.strip(b"\0"):
        yield Skip(f"{path}, from byte {end:,}", "shard that is cut short or damaged")
