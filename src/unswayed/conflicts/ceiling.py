"""The best robust accuracy that any classifier can have on given rows.

Two rows conflict if their labels differ and their U(x) share a point. A classifier gives that
point one label, so the rows it loses form a vertex cover of the conflicts. Conversely, outside
a cover no two rows conflict, so labelling each U(x) with its row's class loses only the cover.

With two classes the graph is bipartite, and by König's theorem the least cover is as large as a
maximum matching. With more, every row stands on both sides of a bipartite graph. Both copies of
a cover cover that graph, so a cover has at least half as many rows as its matching has pairs.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import Schema, Table, open_frame
from unswayed.columns.labels import encode_labels
from unswayed.columns.values import EXACT_INTEGERS, factorize
from unswayed.conflicts.matching import count_matched
from unswayed.conflicts.variants import count_matched_variants
from unswayed.threats import Box, Choices, NumericThreat, Region, Threat, require_threat
from unswayed.threats.ranges import find_columns


def accuracy_ceiling(X: Any, y: Any, threat: Threat) -> float:
    """The highest robust accuracy that any classifier at all can have on these rows.

    It is exact for two classes, and an upper bound for more. Under a `Ball` it is also only an
    upper bound if there are integer columns, or rows outside `bounds`. Memory is linear in the
    rows, however many pairs conflict.

    Examples
    --------
    >>> accuracy_ceiling([[0.0], [1.0], [1.5], [4.0]], [0, 0, 1, 1], Box(0.25))
    0.75
    """
    threat = require_threat(threat)
    table = Table.read(X, Schema() if isinstance(threat, Choices) else _schema(X, threat))
    n_rows = len(table)
    classes, labels = encode_labels(y, n_rows)
    moves = threat.moves(labels, classes)
    left = right = np.arange(n_rows)
    if len(classes) == 1:
        return 1.0
    if len(classes) == 2:
        # Searches start from the left, and those that fail cost the most.
        left, right = sorted((left[labels == 0], left[labels == 1]), key=len)
    if isinstance(threat, Choices):
        pairs = count_matched_variants(threat.variants(X, moves), labels, left, right)
    else:
        assert isinstance(threat, NumericThreat)
        region = threat.region(table, moves)
        region.require_exact()
        pairs = count_matched(_with_integers_apart(region), labels, left, right)
    lost = pairs if len(classes) == 2 else (pairs + 1) // 2
    return (n_rows - lost) / n_rows


def _with_integers_apart(region: Region) -> Region:
    """Number the values of columns with huge integers, which floats would merge. None moves."""
    table = region.table
    huge = table.may_hold_integers & (np.abs(table.points) >= EXACT_INTEGERS).any(axis=0)
    points, still = table.points.copy() if huge.any() else table.points, np.zeros_like(huge)
    for column in np.flatnonzero(huge).tolist():
        low, high = region.ends(column)
        if not (low < high).any():
            pairs = zip(table.integers(column), points[:, column].tolist(), strict=True)
            cells = np.array([x if exact is None else exact for exact, x in pairs], object)
            points[:, column], still[column] = factorize(cells)[0], True
    down, up = np.where(still, 0.0, [region.down, region.up])
    return replace(region, table=replace(table, points=points), down=down, up=up)


def _schema(X: Any, threat: Threat) -> Schema:
    """The table's schema, where each category that only a swap names has a code of its own."""
    schema = Schema.infer(X)
    rules = (threat.columns or {}) if isinstance(threat, Box) else {}
    columns = list(schema.columns)
    for place, rule in zip(find_columns(rules, schema), rules.values(), strict=True):
        known = columns[place].categories
        if known is None and isinstance(rule, str | dict) and _is_empty(X, place):
            known = ()  # no value shows the column's kind, but its rule does
        if known is not None:
            targets = rule.values() if isinstance(rule, dict) else ()
            offered = [value for values in targets for value in values if value is not None]
            columns[place] = replace(
                columns[place], categories=(*dict.fromkeys([*known, *offered]),)
            )
    return replace(schema, columns=tuple(columns))


def _is_empty(X: Any, place: int) -> bool:
    return bool(pd.isna(open_frame(X).cells(place)).all())
