"""Web Queries (Krapac, Allan, Verbeek and Jurie, 2010), laid out as its own page describes."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.discovery.folder import Folder
from weblearn_jax.data.items import Item
from weblearn_jax.data.tables.text_files import read_lines

# Not an XML parser, because the text is scraped and one stray "&" would lose all of a photo's.
_PAGE_TEXT = re.compile(r"<(ptitle|alt|before|after)>(.*?)</\1>", re.DOTALL)


def read_items(root: Path) -> Iterator[Item]:
    """Captions are the text round each photo. A relevant photo has its English query as a tag."""
    folder = Folder(root)
    files = {path.rpartition("/")[2]: path for path in folder.walk()}
    for name in ("queries_en_trans.txt", "labels.txt"):
        if name not in files:
            raise InputError(f"{root} lacks {name}. Unpack the whole download there.")
    queries = dict(_rows(root / files["queries_en_trans.txt"], r"(\d+)\s+(.+)"))
    for query, document, relevant in _rows(root / files["labels.txt"], r"(\d+)\s+(\d+)\s+([01])"):
        if query not in queries:
            raise InputError(f"{root}: queries_en_trans.txt lacks query {query} of labels.txt.")
        stem = f"query_{query}_document_{document}"
        photo, page = files.get(f"{stem}_imagethumb.jpg"), files.get(f"{stem}_textmeta.xml")
        text = (root / page).read_text("utf-8", "replace") if page else ""
        captions = (html.unescape(found).strip() for _, found in _PAGE_TEXT.findall(text))
        tags = (queries[query].strip('"'),) if relevant == "1" else ()
        media = folder.media(photo) if photo else None
        yield Item(stem, tuple(filter(None, captions)), tags, media=media)


def _rows(file: Path, pattern: str) -> Iterator[Any]:
    for number, line in read_lines(file):
        if row := re.fullmatch(pattern, line.strip()):
            yield row.groups()
        elif line.strip():
            raise InputError(f"{file}, line {number} is not as published. Copy the file again.")
