"""The report's plots. Each draws on `ax`, or on a new pyplot figure, and returns the axes."""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import ArrayLike, Float, Int
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from weblearn_jax.reporting.label_map import label_map

CHART_INCHES = (4.8, 3.3)
MAP_INCHES = (11.0, 6.2)
MAP_WORDS = 250

_ACCENT, _INK, _MUTED, _RULE = "#2457d6", "#1b2130", "#626b7d", "#e3e6ec"
# Dark enough to read as text on white.
_CLUSTER_COLOURS = (
    *("#2457d6", "#c2410c", "#15803d", "#a21caf", "#0e7490"),
    *("#be123c", "#8a6d00", "#6d28d9", "#475569", "#78350f"),
)
_LONGEST_LABEL = 24
_BINS = 6
_MOST_VECTOR_DOTS = 2000


def word_frequencies(
    words: Sequence[str], counts: Int[ArrayLike, "m"], *, ax: Axes | None = None
) -> Axes:
    """Each word's number of photos against its rank, with a few of the words named."""
    ax = ax or _new_axes(CHART_INCHES)
    order = _commonest_first(counts)
    ranks, heights = np.arange(1, len(order) + 1), np.asarray(counts)[order].clip(1)
    ax.plot(ranks, heights, color=_ACCENT, linewidth=2)
    named = np.unique(np.geomspace(1, len(order), 7).round().astype(int)) - 1
    ax.plot(ranks[named], heights[named], "o", color=_ACCENT, markeredgecolor="white")
    ax.set(xscale="log", yscale="log", xlim=(0.85, 2.5 * len(order)))
    ax.set_ylim(0.7 * heights[-1], 1.7 * heights[0])
    _style(ax, "Rank of the word", "Training photos with the word")
    _name(ax, [words[j] for j in order[named]], np.c_[ranks, heights][named], [_INK] * len(named))
    return ax


def ap_against_frequency(
    words: Sequence[str],
    counts: Int[ArrayLike, "m"],
    average_precisions: Mapping[str, float],
    *,
    ax: Axes | None = None,
) -> Axes:
    """A dot for each word that has an AP, and the mean over words of about the same frequency."""
    ax = ax or _new_axes(CHART_INCHES)
    seen = dict(zip(words, np.asarray(counts).clip(1), strict=True))
    x = np.array([seen[word] for word in average_precisions])
    y = np.array(list(average_precisions.values()))
    dots = ax.scatter(x, y, 22 if len(x) < 300 else 7, _ACCENT, alpha=0.35, linewidths=0)
    dots.set(label="A word", rasterized=len(x) > _MOST_VECTOR_DOTS)
    bins = np.digitize(x, np.geomspace(x.min(), x.max() + 1, _BINS + 1)[1:-1])
    members = [bins == number for number in np.unique(bins)]
    centres = [np.exp(np.log(x[member]).mean()) for member in members]
    means = [y[member].mean() for member in members]
    ax.plot(centres, means, "o-", color=_INK, markeredgecolor="white", label="Mean")
    ax.set(xscale="log", ylim=(-0.03, 1.03))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2, edgecolor=_RULE, fontsize=9)
    _style(ax, "Training photos with the word", "Search quality (AP)")
    return ax


def word_map(
    words: Sequence[str],
    counts: Int[ArrayLike, "m"],
    embeddings: Float[ArrayLike, "m r"],
    *,
    most: int = MAP_WORDS,
    seed: int = 0,
    links: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The `most` commonest words, near those that fire on the same photos, coloured by cluster.

    In an SVG file, a word leads to its address in `links`.
    """
    chosen = _commonest_first(counts)[:most]
    positions, clusters = label_map(np.asarray(embeddings)[chosen], seed=seed)
    ax = ax or _new_axes(MAP_INCHES)
    colours = [_CLUSTER_COLOURS[cluster] for cluster in clusters]
    sizes = 6 * np.log2(np.asarray(counts)[chosen] + 2)
    ax.scatter(positions[:, 0], positions[:, 1], sizes, colours, alpha=0.6, linewidths=0)
    ax.margins(0.06)
    ax.set_axis_off()
    _name(ax, [words[j] for j in chosen], positions, colours, links)
    return ax


def _commonest_first(counts: Int[ArrayLike, "m"]) -> np.ndarray:
    return np.argsort(-np.asarray(counts, np.int64), kind="stable")


def _new_axes(inches: tuple[float, float]) -> Axes:
    import matplotlib.pyplot as plt  # The page does without pyplot and its search for a display.

    return plt.figure(figsize=inches, layout="constrained").add_subplot()


def _style(ax: Axes, x_label: str, y_label: str) -> None:
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(_RULE)
    ax.tick_params(which="both", length=0, labelcolor=_MUTED)
    ax.grid(axis="y", color=_RULE)
    ax.set_axisbelow(True)
    for axis, label in ((ax.xaxis, x_label), (ax.yaxis, y_label)):
        axis.set_label_text(label, color=_MUTED)
        if axis.get_scale() == "log":
            low, high = axis.get_view_interval()
            axis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
            axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
            axis.set_minor_formatter(NullFormatter())


def _name(
    ax: Axes,
    words: Sequence[str],
    points: np.ndarray,
    colours: Sequence[str],
    links: Mapping[str, str] | None = None,
) -> None:
    """Writes each word beside its point, unless earlier words have taken all the room there."""
    ax.autoscale_view()
    if isinstance(ax.figure, Figure):
        ax.figure.draw_without_rendering()  # The layout moves the axes, so it must come first.
    pixels_a_point = ax.figure.dpi / 72
    taken = np.tile(ax.transData.transform(points), 2)  # Boxes: left, bottom, right, top.
    for word, point, colour in zip(words, points, colours, strict=True):
        label = ax.annotate(_label(word), point, (0, 0), textcoords="offset points", color=colour)
        # Without parse_math, a word with two dollar signs would be read as a formula.
        label.set(fontsize=9.5, parse_math=False, usetex=False, in_layout=False)
        label.set_url((links or {}).get(word))
        box = label.get_window_extent()
        width, height = box.width / pixels_a_point, box.height / pixels_a_point
        left, middle = -width - 5, -width / 2
        beside = [(x, y) for y in (1, -height / 3, -height) for x in (5, left)]
        for x, y in (*beside, (middle, 6), (middle, -height - 3)):
            place = box.translated(x * pixels_a_point, y * pixels_a_point)
            collides = ((taken[:, :2] < place.max) & (taken[:, 2:] > place.min)).all(1).any()
            if not collides and ax.bbox.x0 <= place.x0 and place.x1 <= ax.figure.bbox.x1:
                label.set_position((x, y))
                taken = np.vstack([taken, place.expanded(1.1, 1).extents])
                break
        else:
            label.remove()


def _label(word: str) -> str:
    word = word.encode(errors="replace").decode()  # Fonts refuse half a surrogate pair.
    return word if len(word) <= _LONGEST_LABEL else word[: _LONGEST_LABEL - 1] + "…"
