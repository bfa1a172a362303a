"""Features on disk as soon as they are computed, found again by the state of their file.

Nothing here goes by a photo's position in its source. So resuming, and embedding a source that
has changed, are the same job: compute what the journal lacks.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from weblearn_jax.data.atomic import replacing
from weblearn_jax.data.items import Media

DTYPE = np.dtype("<f2")
_COPY_ROWS = 16_384


def stamp(media: Media) -> str:
    """One line that names these bytes, and that changes whenever their file does."""
    try:
        status = media.path.stat()
        # Tools that copy or unpack restore the modification time, but none can set the ctime.
        state = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    except OSError:
        state = None
    return json.dumps([os.path.normpath(media.path.absolute()), media.offset, media.size, state])


def digest(text: str) -> str:
    """A short name for a stamp or another key, which gives away no paths."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()


class Journal:
    """Two files that grow side by side: raw rows, and a line with each row's stamp.

    A row counts once its line is whole. The caller keeps other processes out.
    """

    def __init__(self, folder: Path, num_features: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._table, self._stamps = folder / "rows.f16", folder / "stamps.jsonl"
        self._num_features = num_features
        self._recover()

    def __contains__(self, stamp: str) -> bool:
        return stamp in self._rows

    def add(self, stamps: Sequence[str], features: np.ndarray) -> None:
        with self._table.open("ab") as table:
            table.write(features.astype(DTYPE).tobytes())
            table.flush()
            os.fsync(table.fileno())  # Else a power cut could keep a line but not its row.
        with self._stamps.open("ab") as lines:
            lines.write(_lines(stamps))
        self._rows.update((stamp, self._count + row) for row, stamp in enumerate(stamps))
        self._count += len(stamps)

    def table(self) -> np.ndarray:
        """All rows, mapped into memory."""
        return np.asarray(
            np.memmap(self._table, DTYPE, "r", shape=(self._count, self._num_features))
        )

    def rows(self, stamps: Iterable[str]) -> np.ndarray:
        return np.array([self._rows[stamp] for stamp in stamps], int)

    def prune(self, current: set[str]) -> None:
        """Drops the rows of changed and deleted files, once they are over a quarter of all.

        Args:
            current: Stamps known to be up to date. The files of the others are looked at, since
                they may belong to another split of the source.
        """
        kept = [stamp for stamp in self._rows if stamp in current or _is_current(stamp)]
        if 4 * len(kept) >= 3 * self._count:
            return
        table, rows = self.table(), self.rows(kept)
        with replacing(self._table) as scratch, scratch.open("wb") as file:
            for start in range(0, len(rows), _COPY_ROWS):
                file.write(table[rows[start : start + _COPY_ROWS]].tobytes())
            del table
            self._stamps.unlink()  # A crash from here on leaves an empty journal, not a wrong one.
        self._stamps.write_bytes(_lines(kept))
        self._recover()

    def _recover(self) -> None:
        """Reads the journal, and cuts off whatever a crash left unfinished."""
        with self._table.open("ab") as table, self._stamps.open("a+b") as lines:
            row_bytes = self._num_features * DTYPE.itemsize
            lines.seek(0)
            whole = lines.read().split(b"\n")[:-1][: table.tell() // row_bytes]
            table.truncate(len(whole) * row_bytes)
            lines.truncate(sum(len(line) + 1 for line in whole))
        self._rows = {line.decode("latin-1"): row for row, line in enumerate(whole)}
        self._count = len(whole)


def _lines(stamps: Sequence[str]) -> bytes:
    return "".join(f"{stamp}\n" for stamp in stamps).encode("ascii")


def _is_current(line: str) -> bool:
    try:
        path, offset, size, _ = json.loads(line)
    except ValueError:  # Zeros from a power cut.
        return False
    return stamp(Media(Path(path), "", offset, size)) == line
