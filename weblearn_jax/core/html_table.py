"""The short table that a notebook shows for a model or an evaluation."""

import html
from collections.abc import Mapping


def html_table(rows: Mapping[str, object]) -> str:
    """A row for each value that is not None."""
    cell = '<{0} style="text-align:left">{1}</{0}>'.format
    lines = (
        f"<tr>{cell('th', html.escape(name))}{cell('td', html.escape(str(value)))}</tr>"
        for name, value in rows.items()
        if value is not None
    )
    return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(lines)}</table>'
