"""Results as CSV and Markdown. A row is one measurement: its labels, its seed and its `value`."""

import csv
import io
import re
import statistics
from collections.abc import Iterable, Sequence
from typing import Any

from weblearn_jax.cli.output import printable

Row = dict[str, Any]


def distinct(rows: Sequence[Row], key: str) -> list[Any]:
    """In order of first use."""
    return list(dict.fromkeys(row[key] for row in rows))


def where(rows: Sequence[Row], **labels: Any) -> list[Row]:
    return [row for row in rows if labels.items() <= row.items()]


def mean_and_spread(rows: Sequence[Row]) -> tuple[float, float]:
    """The spread is the standard deviation over seeds, and 0 for a single one."""
    values = [row["value"] for row in rows]
    return statistics.fmean(values), statistics.stdev(values) if values[1:] else 0.0


def label(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else printable(str(value))


def pivot(title: str, rows: Sequence[Row], down: str, across: str, digits: int = 1) -> str:
    """A Markdown table of means, with the spread where there is more than one seed."""

    def cell(found: Sequence[Row]) -> str:
        if not found:
            return ""
        if isinstance(found[0]["value"], str):
            return _escaped(found[0]["value"])
        mean, spread = mean_and_spread(found)
        return f"{mean:.{digits}f}" + (f" ± {spread:.{digits}f}" if found[1:] else "")

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    columns = distinct(rows, across)
    lines = [line([down, *map(_escaped, columns)]), "|---" * (len(columns) + 1) + "|"]
    for name in distinct(rows, down):
        cells = (cell(where(rows, **{down: name, across: column})) for column in columns)
        lines.append(line([_escaped(name), *cells]))
    return "\n".join([f"{title}:", "", *lines])


def by_set(title: str, rows: Sequence[Row], down: str, across: str) -> list[str]:
    """A `pivot` for each test set."""
    return [
        pivot(f"{title}, on {_escaped(name)}", where(rows, set=name), down, across)
        for name in distinct(rows, "set")
    ]


def as_csv(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    columns = list(dict.fromkeys(key for row in rows for key in row))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _escaped(value: Any) -> str:
    return re.sub(r"[\\|<>\[\]*`&]", r"\\\g<0>", label(value))


def _inert(value: Any) -> Any:
    """A spreadsheet would run a word or a file name that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+@-]", value) else value
