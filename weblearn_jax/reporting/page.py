"""One HTML file that needs nothing else."""

import base64
import hashlib
import io
import itertools
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

from weblearn_jax.data.atomic import replacing
from weblearn_jax.reporting import plots
from weblearn_jax.reporting.contents import Contents
from weblearn_jax.reporting.destination import SIGNATURE, check_destination
from weblearn_jax.reporting.label_map import FEWEST_WORDS
from weblearn_jax.reporting.thumbnails import thumbnails

# Text stays text, which the browser draws in any script; the salt makes the file repeatable.
_SVG_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "weblearn"}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


def write_page(contents: Contents, path: Path) -> None:
    """Writes the page atomically. Only an earlier report is ever replaced."""
    page = render(contents)
    check_destination(path)
    with replacing(path) as scratch:
        scratch.write_bytes(page.encode(errors="replace"))


def render(contents: Contents) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": "{:,}".format, "percent": "{:.1%}".format}
    script = templates.get_template("report.js").render()
    urls = thumbnails(contents.shown())
    return SIGNATURE + templates.get_template("report.html").render(
        **contents._asdict(),
        charts=_charts(contents),
        map_words=plots.MAP_WORDS,
        numbers=dict(zip(urls, itertools.count())),
        unsent=urls,  # The template takes each URL out at its first use, so the page holds it once.
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _charts(contents: Contents) -> dict[str, Markup]:
    words, counts, small = contents.words, contents.counts, plots.CHART_INCHES
    charts = {"frequencies": _svg(small, plots.word_frequencies, words, counts)}
    if contents.accuracy:
        precisions = contents.accuracy.average_precisions
        charts["precision"] = _svg(small, plots.ap_against_frequency, words, counts, precisions)
    if contents.embeddings is not None and len(words) >= FEWEST_WORDS:
        charts["map"] = _svg(plots.MAP_INCHES, plots.word_map, words, counts, contents.embeddings)
    return charts


def _svg(inches: tuple[float, float], plot: Callable[..., object], *arguments: Any) -> Markup:
    file = io.StringIO()
    with matplotlib.style.context(["default", _SVG_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(inches, layout="constrained")
        plot(*arguments, ax=figure.add_subplot())
        figure.savefig(file, format="svg", dpi=200, metadata=_NO_METADATA)
    svg = file.getvalue()
    return Markup(svg[svg.index("<svg") :])  # matplotlib has escaped the words.
