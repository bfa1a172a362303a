"""A store's `items.jsonl`, in which any line can be read without parsing the others."""

import codecs
import contextlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.items import Item

_SCAN_BYTES = 1 << 20
_ARROW_ROWS = 10_000  # Fewer lines are parsed sooner than Arrow is imported.

# Numbers stay as they were spelled, and the NaN that pandas writes for an empty cell is nothing.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def item_line(item: Item) -> str:
    record: dict[str, Any] = {"id": item.id}
    if item.captions or not item.tags:
        record["captions"] = item.captions
    if item.tags:
        record["tags"] = item.tags
    if item.split is not None:
        record["split"] = item.split
    return json.dumps(record) + "\n"


class ItemLines:
    """The items of one file, by row. Blank lines are not rows."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # Mapped, so that a store replaced meanwhile cannot pair new items with old features.
        mapped = np.memmap(path, mode="r") if path.stat().st_size else np.empty(0, np.uint8)
        self._bytes = np.asarray(mapped)
        self._view = self._bytes.data
        self._starts, self._ends = _line_spans(self._bytes)
        if len(self):
            self._item(self._starts[0], self._ends[0])  # Not JSON Lines at all? Say so first.

    def __len__(self) -> int:
        return len(self._starts)

    def read(self, rows: Iterable[int]) -> Iterator[Item]:
        for row in rows:
            yield self._item(self._starts[row], self._ends[row])

    def column(self, field: str) -> list[Any]:
        """Every row's `id` or `split`."""
        values = self._arrow_column(field) if len(self) >= _ARROW_ROWS else None
        # Arrow refuses numbers where text is expected, and does not say which line is damaged.
        return values or [getattr(item, field) for item in self.read(range(len(self)))]

    def _arrow_column(self, field: str) -> list[Any] | None:
        import pyarrow as pa
        from pyarrow import json as arrow_json

        options = arrow_json.ParseOptions(
            explicit_schema=pa.schema({field: pa.string()}), unexpected_field_behavior="ignore"
        )
        with contextlib.suppress(pa.ArrowInvalid, UnicodeDecodeError):
            table = arrow_json.read_json(pa.BufferReader(self._view), parse_options=options)
            if len(table) == len(self) and (field == "split" or not table[field].null_count):
                return table[field].to_pylist()
        return None

    def _item(self, start: int, end: int) -> Item:
        try:
            return _to_item(_DECODER.decode(str(self._view[start:end], "utf-8")))
        except UnicodeDecodeError:
            cause = "the text is not UTF-8; save the file as UTF-8"
        except json.JSONDecodeError as error:
            cause = f"not JSON ({error.msg}); each line must hold one JSON object"
        except (TypeError, RecursionError) as error:
            cause = str(error)
        line = 1 + np.count_nonzero(self._bytes[:start] == ord("\n"))
        raise InputError(f"{self.path}, line {line}: {cause}.")


def _line_spans(text: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each line that is not blank starts and ends."""
    breaks = [
        offset + np.flatnonzero(text[offset : offset + _SCAN_BYTES] == ord("\n"))
        for offset in range(0, len(text), _SCAN_BYTES)
    ]
    ends = np.concatenate([*breaks, [len(text)]])
    first = len(codecs.BOM_UTF8) if text[:3].tobytes() == codecs.BOM_UTF8 else 0
    starts = np.concatenate([[first], ends[:-1] + 1])
    starts, ends = starts[starts < ends], ends[starts < ends]
    filled = text[starts] == ord("{")
    for line in np.flatnonzero(~filled):
        filled[line] = bool(text[starts[line] : ends[line]].tobytes().strip())
    return starts[filled], ends[filled]


def _to_item(record: Any) -> Item:
    if not isinstance(record, dict) or not isinstance(record.get("id"), str):
        raise TypeError('each line must be an object with an "id" that is text or a number')
    split = record.get("split")
    if not isinstance(split, str | None):
        raise TypeError('"split" must be one name, such as "train"')
    captions = _texts(record, "captions") or _texts(record, "caption") or _texts(record, "text")
    return Item(record["id"], captions, _texts(record, "tags"), split)


def _texts(record: dict[str, Any], field: str) -> tuple[str, ...]:
    value = record.get(field)
    if value is None:
        return ()
    texts = value if isinstance(value, list) else [value]
    if not set(map(type, texts)) <= {str, type(None)}:
        raise TypeError(f'"{field}" must be text or a list of texts')
    return tuple(filter(None, texts))
