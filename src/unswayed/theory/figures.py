"""A result's panels, drawn."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from unswayed.theory.results import Panel, Result

# Colours that stay apart under colour blindness; markers and dashes tell curves apart in print.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_MARKERS = "os^Dvx"
_DASHES = ("--", ":", "-.")
_WIDTH, _HEIGHT, _HEADING = 5.0, 4.3, 0.45  # inches


def draw(result: Result) -> Figure:
    """The panels in a grid, under the title and the verdict."""
    count = len(result.panels)
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    height = rows * _HEIGHT + _HEADING
    figure = Figure(figsize=(max(columns, 1.5) * _WIDTH, height), dpi=90)
    verdict = "held" if result.held else "NOT held"
    figure.suptitle(f"{result.title}: {verdict}", y=1 - 0.12 / height, weight="bold")
    for place, panel in enumerate(result.panels):
        # Fixed places, with room for the legend below: automatic layout draws everything twice.
        row, column = divmod(place, columns)
        left, bottom = (column + 0.19) / columns, (rows - row - 0.69) * _HEIGHT / height
        _draw_panel(figure.add_axes((left, bottom, 0.76 / columns, 0.61 * _HEIGHT / height)), panel)
    return figure


def _draw_panel(axes: Any, panel: Panel) -> None:
    styles, dashes = cycle(zip(_COLOURS, _MARKERS, strict=True)), cycle(_DASHES)
    for curve in panel.curves:
        x, y = np.broadcast_arrays(curve.x, curve.y)
        if curve.guide:
            axes.plot(x, y, next(dashes), color="0.25", linewidth=1.2, label=curve.label, zorder=3)
            continue
        colour, marker = next(styles)
        marker = marker if len(x) <= 20 else ""
        axes.plot(x, y, color=colour, marker=marker, markersize=5, label=curve.label)
        if curve.interval is not None:
            axes.fill_between(x, *curve.interval, color=colour, alpha=0.18, linewidth=0)
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
    axes.set_title(panel.title, fontsize=11, y=1.0)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    for name in panel.log:
        axes.set(**{f"{name}scale": "log"})
        _label_plainly(getattr(axes, f"{name}axis"))
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(
        loc="upper center", bbox_to_anchor=(0.45, -0.19), ncols=2, fontsize=9, frameon=False
    )


def _label_plainly(axis: Any) -> None:
    """Decimal labels on a logarithmic axis, at 1, 2 and 5 if it spans few decades."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 150 * low else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_locator(NullLocator())
