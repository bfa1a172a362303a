"""Telling a report from any other file, so that writing one destroys nothing."""

from pathlib import Path

from weblearn_jax.core.errors import InputError

SIGNATURE = "<!doctype html><!-- weblearn report -->\n"  # How every report begins.


def check_destination(path: Path) -> None:
    """Refuses a path that holds anything but an earlier report or an empty file."""
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(SIGNATURE)) in (b"", SIGNATURE.encode()):
                return
    raise InputError(
        f"{path} exists and is not a weblearn report, so it is left as it is. "
        "Give --out another path."
    )
