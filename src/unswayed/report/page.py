"""An audit as one HTML file, with no script and nothing to fetch."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from unswayed import __version__
from unswayed.certificates import Distances, min_distance
from unswayed.columns import Table
from unswayed.files.atomic import atomic_write, check_writable, is_stream
from unswayed.report import curves, words
from unswayed.report.audit import Audit, Entry
from unswayed.report.drawing import OUTCOME_COLOURS, as_svg, looks_of
from unswayed.report.outcomes import (
    OUTCOMES,
    attacked_columns,
    confidence_interval,
    count_attacks,
    outcomes_by_class,
)
from unswayed.report.weakest import least_poison, nearest_to_a_flip
from unswayed.runtime.arrays import Ints
from unswayed.threats import Box, Region

MAX_CELLS_TO_REFIT = 2_000_000

_COLUMNS_SHOWN = 10
_BROKEN_ROWS_SEARCHED = 200


def write_report(audit: Audit, path: str | os.PathLike[str]) -> None:
    """Measure the audit's curves and attacks, and write them with its results as one HTML page."""
    if not is_stream(Path(path)):
        check_writable(Path(path))
    evades = audit.threat != Box()
    evasion = _evasion(audit) if evades else None
    page = (
        _environment()
        .get_template("page.html")
        .render(
            audit=audit,
            evasion=evasion,
            poisoning=_poisoning(audit) if audit.budget else None,
            weakest=evasion["weakest"] if evasion else least_poison(audit),
            by_class={
                e.name: outcomes_by_class(e.certificates, audit.y_test, audit.budget)
                for e in audit.entries
            },
            rules=_rules(audit),
            looks=looks_of([entry.name for entry in audit.entries]),
            outcomes=dict(zip(OUTCOMES, OUTCOME_COLOURS, strict=True)),
            version=__version__,
        )
    )
    with atomic_write(path) as file:
        file.write(page.encode())


def _evasion(audit: Audit) -> dict[str, Any]:
    n_rows, y = len(audit.y_test), audit.y_test.to_numpy()
    rows = curves.random_rows(n_rows, curves.RADIUS_ROWS, audit.seed)
    measured = {entry.name: _distances(audit, entry, rows) for entry in audit.entries}
    searches = [(rows, measured[audit.defended.name])]
    # The sample may miss the few rows that are known to break, which are the weakest of all.
    missed = np.setdiff1d(np.flatnonzero(audit.defended.certificates.changed.any(axis=1)), rows)
    if len(missed := missed[:_BROKEN_ROWS_SEARCHED]):
        searches.append((missed, _distances(audit, audit.defended, missed)))
    certificates = {entry.name: entry.certificates for entry in audit.entries}
    region = _region(audit)
    return {
        "chart": curves.radius_chart(
            measured, audit.X_test.iloc[rows], y[rows], audit.threat, n_rows
        ),
        "weakest": nearest_to_a_flip(audit, searches),
        "searched": len(rows) + len(missed),
        "columns": attacked_columns(certificates, _COLUMNS_SHOWN),
        "attacks": count_attacks(certificates).loc[lambda attacks: attacks > 0].to_dict(),
        "unscaled": bool(region.swaps) or np.isinf([region.down, region.up]).any(),
    }


def _distances(audit: Audit, entry: Entry, rows: Ints) -> Distances:
    X, y = audit.X_test.iloc[rows], audit.y_test.iloc[rows]
    seconds = min(audit.time_limit, curves.RADIUS_SECONDS_A_ROW)
    distances = min_distance(entry.model, X, y, threat=audit.threat, time_limit=seconds)
    return curves.sharpened(distances, entry.certificates, rows)


def _poisoning(audit: Audit) -> dict[str, Any]:
    y, attacked = audit.y_test.to_numpy(), None
    entries = audit.ordinary, audit.defended
    measured = {entry.name: curves.poison_curve(entry.certificates) for entry in entries}
    chart = curves.poison_chart(measured, audit.budget, y, audit.ceiling)
    # A refit of a model that came fitted would be an attack on another model.
    if audit.X_train.size <= MAX_CELLS_TO_REFIT and not audit.defended.given:
        models = {entry.name: entry.model for entry in entries}
        training = audit.X_train, audit.y_train
        attacked = curves.attacked_chart(
            chart, models, training, audit.X_test, y, audit.threat, audit.seed
        )
    return {"chart": chart, "attacked": attacked}


def _region(audit: Audit) -> Region:
    return audit.threat.region(Table.read(audit.X_test.iloc[:1], audit.ordinary.model.schema_))


def _rules(audit: Audit) -> dict[str, list[str]]:
    """Each way in which columns may change, in words, with its columns; fixed ones come last."""
    region, named, alike = _region(audit), audit.threat.columns or {}, defaultdict(list)
    for place, name in enumerate(region.table.schema.names):
        down, up, floor, ceiling = (
            float(ends[place]) for ends in (region.down, region.up, region.floor, region.ceiling)
        )
        if place in region.swaps:
            rule = words.movement(named[name] if name in named else named[place])
        else:
            rule = words.movement(up if up == -down else (down, up))
        if down < 0 and floor > -np.inf:
            rule += f", not below {words.cell(floor)}"
        if up > 0 and ceiling < np.inf:
            rule += f", not above {words.cell(ceiling)}"
        alike[rule].append(name)
    return dict(sorted(alike.items(), key=lambda item: item[0] == words.movement(0)))


def _environment() -> Environment:
    def visible(value: Any) -> Any:
        return value if isinstance(value, Markup) else words.escaped(value)

    environment = Environment(
        loader=PackageLoader("unswayed.report"),
        autoescape=True,
        finalize=visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        cell=words.cell,
        multiple=words.multiple,
        count_of=words.count,
        percent=words.percent,
        svg=lambda chart, salt: Markup(as_svg(chart, salt)),
    )
    environment.globals.update(change=words.change, interval=confidence_interval)
    return environment
