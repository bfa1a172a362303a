"""Telling a report from any other file, so that writing one destroys nothing."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from weblearn_jax.storage.outputs import claimed

SIGNATURE = "<!doctype html><!-- weblearn report -->\n"  # How every report begins.


def claimed_for_report(out: str | os.PathLike) -> AbstractContextManager[Path]:
    return claimed(out, "a weblearn report", _is_report)


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE.encode()
