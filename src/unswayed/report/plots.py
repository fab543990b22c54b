"""The report's plots, for any model, on matplotlib axes.

`models` and `certificates` are one of them, or a mapping from names to several.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
lazy from matplotlib import pyplot  # it picks a backend, which a given axes has no need of

from unswayed.certificates import Certificates, certify, min_distance
from unswayed.columns import count_rows, take_rows
from unswayed.estimator import check_whole
from unswayed.report import curves
from unswayed.report.drawing import (
    OUTCOME_COLOURS,
    add_legend,
    draw,
    landmark_handles,
    looks_of,
    tidy,
)
from unswayed.report.outcomes import OUTCOMES, attacked_columns, outcomes_by_class, true_labels
from unswayed.report.words import count, escaped
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.threats import Box, NumericThreat

_BELOW = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.15), "ncols": 2}


def plot_radius(
    models: Any,
    X: Any,
    y: Any,
    *,
    threat: NumericThreat | None = None,
    max_rows: int = curves.RADIUS_ROWS,
    time_limit: float | None = curves.RADIUS_SECONDS_A_ROW,
    random_state: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Proven accuracy from no change up to twice the threat, by default the last model's own.

    At most `max_rows` random rows are used, for `time_limit` seconds each; the axis says how many.
    """
    named, labels = _named(models), true_labels(y, count_rows(X))
    threat = _threat_for(named, threat)
    if threat == Box():
        raise InputError("The plot needs a threat to scale: pass one, as in threat=Box(0.1).")
    rows = curves.random_rows(len(labels), check_whole(max_rows, "max_rows", 1), random_state)
    sample = take_rows(X, rows), labels[rows]
    measured = {
        name: min_distance(model, *sample, threat=threat, time_limit=time_limit)
        for name, model in named.items()
    }
    return _plot(curves.radius_chart(measured, *sample, threat, len(labels)), ax)


def plot_poisoning(
    models: Any,
    X: Any = None,
    y: Any = None,
    *,
    threat: NumericThreat | None = None,
    budget: int = 0,
    training: tuple[Any, Any] | None = None,
    attack_seconds: float = curves.ATTACK_SECONDS,
    random_state: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Proven accuracy against inserted plus deleted training rows, up to twice `budget`.

    `Certificates` may stand in for models, and need no X or y. With `training=(X_train, y_train)`,
    up to 30 random rows are also attacked by refitting, for about `attack_seconds` in all, and
    only those rows are drawn. The first 8 rows may take four times as long.
    """
    named, budget = _named(models), check_whole(budget, "budget", 0)
    given = [isinstance(model, Certificates) for model in named.values()]
    if training is not None and any(given):
        raise InputError("Attacks refit the model: with training=, pass models, not certificates.")
    if not all(given) and (X is None or y is None):
        raise InputError("Pass the test rows X and their labels y, or certificates for the models.")
    known = threat is not None or not any(given)
    threat = _threat_for(named, threat)
    measured = {
        name: curves.poison_curve(model if ready else certify(model, X, y, threat=threat))
        for (name, model), ready in zip(named.items(), given, strict=True)
    }
    sizes = {len(curve.lower) for curve in measured.values()}
    if len(sizes) > 1:
        raise InputError(f"The certificates must be of the same rows, but have {sorted(sizes)}.")
    labels = None if y is None else true_labels(y, sizes.pop())
    ceiling = None
    if known and X is not None and labels is not None:
        ceiling = curves.ceiling_of(X, labels, threat)
    chart = curves.poison_chart(measured, budget, labels, ceiling)
    if training is None or labels is None:
        return _plot(chart, ax)
    settings = threat, random_state, attack_seconds
    if attacked := curves.attacked_chart(chart, named, training, X, labels, *settings):
        return _plot(attacked, ax)
    raise InputError(f"Refits are too slow for attack_seconds={attack_seconds}: allow more.")


def plot_classes(
    certificates: Certificates, y: Any, *, poison: int = 0, ax: Axes | None = None
) -> Axes:
    """For each true class, the share of its rows that are proven, open, broken or misclassified."""
    counts, ax = outcomes_by_class(certificates, y, poison), _axes(ax)
    sizes = counts.sum(axis=1)
    shares = counts.div(sizes, axis=0)
    starts = shares.cumsum(axis=1) - shares
    bars = [
        ax.barh(range(len(counts)), shares[name], 0.7, starts[name], color=colour, label=name)
        for name, colour in zip(OUTCOMES, OUTCOME_COLOURS, strict=True)
    ]
    names = [f"{label} ({count(size, 'row')})" for label, size in sizes.items()]
    return _finish_bars(ax, names, bars, "Share of the class")


def plot_columns(certificates: Any, *, top: int = 10, ax: Axes | None = None) -> Axes:
    """The columns that most attacks change, with the share of the attacks found that do."""
    shares, ax = attacked_columns(_named(certificates), check_whole(top, "top", 1)), _axes(ax)
    height = 0.8 / shares.shape[1]
    bars = [
        ax.barh(
            np.arange(len(shares)) - 0.4 + (place + 0.5) * height,
            shares[name],
            height,
            color=colour,
            label=escaped(name),
        )
        for place, (name, (colour, _)) in enumerate(looks_of(shares).items())
    ]
    return _finish_bars(ax, list(shares.index), bars, "Share of attacks that change the column")


def _named(models: Any) -> dict[str, Any]:
    if not isinstance(models, Mapping):
        return {"proven" if isinstance(models, Certificates) else type(models).__name__: models}
    if not models:
        raise InputError("There is nothing to plot: the mapping is empty.")
    return {str(name): model for name, model in models.items()}


def _threat_for(models: dict[str, Any], threat: Any) -> NumericThreat:
    if threat is None:
        threat = getattr(list(models.values())[-1], "threat_", Box())
    if not isinstance(threat, NumericThreat):
        raise InputTypeError(f"This plot needs a Box or a Ball, not {threat!r}.")
    return threat


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    return pyplot.subplots(layout="constrained")[1]


def _plot(chart: curves.Chart, ax: Axes | None) -> Axes:
    ax = _axes(ax)
    earlier = len(ax.lines)
    draw(chart, ax)
    proofs = [line for line in ax.lines[earlier:] if line.get_gid() == "proven"]
    add_legend(ax, proofs + landmark_handles(chart), **_BELOW)
    ax.set_ylabel(f"Proven accuracy ({chart.rows_in_words})")
    return ax


def _finish_bars(ax: Axes, names: list[str], bars: list[Any], axis: str) -> Axes:
    ax.set_yticks(range(len(names)), list(map(escaped, names)), parse_math=False, usetex=False)
    ax.set(xlim=(0, 1), ylim=(max(len(names), 1) - 0.5, -0.5), xlabel=axis)
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    tidy(ax, grid="x")
    if len(bars) > 1:
        add_legend(ax, bars, **_BELOW)
    return ax
