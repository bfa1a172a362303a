"""Telling what our own commands wrote from what a person did."""

import contextlib
import re
from pathlib import Path

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.tables.columns import KEYWORD_TABLE
from weblearn_jax.data.tables.text_files import open_text, suffix_of

# The lines of `tag --json` and `repair --json`, after any photos that got no word.
_SCORED_WORDS = re.compile(r'\{"id": ".*?", "(tags|missing)": (\[\{"word": .*"score": |\[\])')
_HEADER = re.compile("[,;\t]".join(f'"?{name}"?' for name in KEYWORD_TABLE) + r"\s*")
_MOST_LINES = 100_000


def is_own_output(file: Path) -> bool:
    """Whether the file holds a model's words."""
    if suffix_of(file) in (".parquet", ".xlsx", ".xlsm"):
        return False
    with contextlib.suppress(InputError), open_text(file) as text:
        for number in range(_MOST_LINES):
            line = text.readline(1 << 16).removeprefix("\ufeff")
            scored = _SCORED_WORDS.match(line)
            if not scored or scored[2] != "[]":
                return bool(scored or (number and not line) or _HEADER.fullmatch(line))
    return False
