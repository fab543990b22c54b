"""Charts onto matplotlib axes, and into SVG for the page."""

import io
import re
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from unswayed.report.curves import Chart
from unswayed.report.words import escaped

# Told apart by lightness and by marker as well as by hue. The last model is always blue.
_LOOKS = ("#1558c0", "o"), ("#c9690a", "s"), ("#9a4fb5", "D"), ("#128a8a", "^"), ("#b3264f", "v")
OUTCOME_COLOURS = ("#19734a", "#c9ced6", "#e8846b", "#3c434f")
_INK, _GREY, _RULE = "#1b212b", "#5b6472", "#e3e6eb"
_LANDMARKS: dict[str, dict[str, Any]] = {
    "no attack found": {"linestyle": (0, (3, 2)), "linewidth": 1.2, "color": _GREY},
    "ceiling": {"linestyle": (0, (7, 2, 1, 2)), "linewidth": 1.0, "color": _INK},
    "majority class": {"linestyle": (0, (1, 2.2)), "linewidth": 1.4, "color": _GREY},
}


def looks_of(names: Any) -> dict[str, tuple[str, str]]:
    """Each model's colour and marker."""
    *others, last = names
    return {**dict(zip(others, cycle(_LOOKS[1:]), strict=False)), last: _LOOKS[0]}


def draw(chart: Chart, ax: Axes) -> None:
    """Solid lines are proofs and dashed ones are attacks; the truth lies in the band between."""
    if chart.majority is not None:
        ax.axhline(chart.majority, gid="majority", **_LANDMARKS["majority class"])
    if chart.ceiling is not None:
        sizes, shares = chart.ceiling
        line = np.append(sizes, chart.end) * chart.unit, np.append(shares, shares[-1])
        ax.step(*line, where="post", gid="ceiling", **_LANDMARKS["ceiling"])
        ax.fill_between(*line, 1, step="post", color=_GREY, alpha=0.15, linewidth=0)
    for name, look in looks_of(chart.curves).items():
        _draw_curve(chart, name, *look, ax)
    if chart.declared:
        place, above = chart.declared * chart.unit, ax.get_xaxis_transform()
        ax.axvline(place, color=_GREY, linewidth=0.7, zorder=1)
        ax.text(place, 1.01, "declared", transform=above, ha="center", va="bottom", color=_GREY)
    ends = [curve.proven_accuracy(chart.end) for curve in chart.curves.values()]
    lowest = min(*ends, chart.majority or 0)
    floor = np.floor(10 * lowest - 0.3) / 10 if lowest > 0.4 else 0.0
    margin = 0.02 * (1 - floor)
    ax.set(xlim=(0, chart.end * chart.unit), ylim=(floor - margin, 1 + margin), xlabel=chart.axis)
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=chart.whole_sizes))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda size, _: f"{size:,g}"))
    ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
    tidy(ax, grid="y")


def _draw_curve(chart: Chart, name: str, colour: str, marker: str, ax: Axes) -> None:
    curve = chart.curves[name]
    corners = np.concatenate([curve.lower, curve.upper, [0, chart.end]])
    sizes = np.unique(corners[corners <= chart.end])
    x, proven, unbroken = (
        sizes * chart.unit,
        curve.proven_accuracy(sizes),
        curve.unbroken_share(sizes),
    )
    if chart.attacked:
        dashed: dict[str, Any] = _LANDMARKS["no attack found"] | {"color": colour}
        ax.fill_between(x, proven, unbroken, step="post", color=colour, alpha=0.1, linewidth=0)
        ax.step(x, unbroken, where="post", gid="unbroken", **dashed)
    ax.step(x, proven, where="post", color=colour, linewidth=2, gid="proven", label=escaped(name))
    if chart.declared:
        point = chart.declared * chart.unit, curve.proven_accuracy(chart.declared)
        ax.plot(*point, marker, color=colour, markersize=8, markeredgecolor="white", zorder=3)


def landmark_handles(chart: Chart) -> list[Line2D]:
    """Legend entries for the lines that belong to no single model."""
    drawn = zip(_LANDMARKS.items(), (chart.attacked, chart.ceiling, chart.majority), strict=True)
    return [Line2D([], [], label=name, **look) for (name, look), shown in drawn if shown]


def add_legend(ax: Axes, handles: list[Any], **placement: Any) -> None:
    """A legend in which a name is plain text, even with `$` in it or `_` before it."""
    legend = ax.legend(handles, [""] * len(handles), frameon=False, fontsize="small", **placement)
    for text, handle in zip(legend.get_texts(), handles, strict=True):
        text.set(text=handle.get_label(), parse_math=False, usetex=False)


def tidy(ax: Axes, grid: Any) -> None:
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(_GREY)
    ax.grid(axis=grid, color=_RULE, linewidth=0.8)
    ax.set_axisbelow(True)
    ax.tick_params(color=_GREY)
    ax.tick_params(axis="y", length=0)


def as_svg(chart: Chart, salt: str) -> str:
    """An `<svg>` element that holds none of the user's text. `salt` keeps its ids apart."""
    settings = {"svg.fonttype": "none", "svg.hashsalt": salt, "font.size": 10.5}
    with style.context(["default", settings]):
        figure, text = Figure(figsize=(4.9, 3.5)), io.StringIO()
        draw(chart, figure.add_axes((0.125, 0.155, 0.835, 0.77)))
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", transparent=True, metadata=blank)
    svg = text.getvalue()
    svg = re.sub(r"<style.*?</style>|font-family:[^;\"]*;?", "", svg[svg.index("<svg") :])
    svg = re.sub(
        r'<g id="[^"]*"', "<g", re.sub(r' (xmlns\S*|width|height)="[^"]*"', "", svg, count=4)
    )
    return re.sub(r"\s+", " ", svg)
