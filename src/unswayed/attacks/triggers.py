"""Choosing a backdoor's trigger: the change to the target that leaves its label weakest."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from unswayed.attacks.plans import Scene
from unswayed.attacks.tables import one_row
from unswayed.attacks.victim import Victim
from unswayed.columns import Table, differing, take_rows
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.threats import Box, Choices, NumericThreat, Threat
from unswayed.threats.choices import join_rows, split_rows
from unswayed.threats.ranges import check_key, find_columns

_SWAPS_TRIED = 16  # for each column


def stamp(scene: Scene, trigger: Any) -> Any:
    """The target with the user's values in the columns that `trigger` names."""
    if not isinstance(trigger, Mapping) or not trigger:
        raise InputTypeError(
            f"trigger must map columns to values, as in {{'age': 99}}, not {trigger!r}."
        )
    try:
        places = find_columns(map(check_key, trigger), scene.table.schema)
    except ValueError as error:
        raise InputError(str(error).replace("The threat", "The trigger")) from None
    row = split_rows(scene.target)[0]
    cells = list(row.values() if isinstance(row, dict) else row)
    for place, value in zip(places, trigger.values(), strict=True):
        cells[place] = value
    return one_row(cells, scene.target)


def choose_trigger(scene: Scene, victim: Victim, threat: Threat | None) -> Any:
    """A changed target inside U(x), or None if there is none.

    Without a threat it has a value never seen in training, and keeps its prediction if it can.
    """
    schema = scene.table.schema
    anything = Box(np.inf, dict.fromkeys(np.flatnonzero(schema.categorical).tolist(), "any"))
    candidates = _candidates(scene, threat or anything)
    if candidates is None:
        return None
    scores, own = victim.scores(candidates), victim.classes == scene.before
    leads = scores[:, own.argmax()] - scores[:, ~own].max(axis=1)
    if threat is None:
        leads = np.asarray(victim.clean.predict(candidates)) != scene.before
    far = scene.distances(Table.read(candidates, schema).points)
    return take_rows(candidates, np.lexsort([-far, leads])[:1])


def _candidates(scene: Scene, threat: Threat) -> Any:
    """The listed variants, or the target with one column moved as far as the threat allows."""
    moves = threat.moves(np.searchsorted(np.unique(scene.y), [scene.before]), np.unique(scene.y))
    if isinstance(threat, Choices):
        variants = next(threat.variants(scene.target, moves))[1:]
        return join_rows(variants, scene.target) if variants else None
    assert isinstance(threat, NumericThreat)
    region = threat.region(scene.table.take(np.array([len(scene.y)])), moves)
    least, most = np.fmin.reduce(scene.table.points), np.fmax.reduce(scene.table.points)
    beyond = np.ceil(most - least) + 1  # an unbounded move stops this far past the training rows
    ends = np.maximum(region.low[0], least - beyond), np.minimum(region.high[0], most + beyond)
    changes = [(column, value) for values in ends for column, value in enumerate(values)]
    for column in region.swaps:
        codes = np.flatnonzero(region.options(column)[0, :-1])[-_SWAPS_TRIED:]
        changes += [(column, code) for code in codes]
    region = region.take(np.zeros(len(changes), np.int64))
    points = region.points.copy()
    for point, (column, value) in zip(points, changes, strict=True):
        point[column] = value
    kept = np.flatnonzero(region.contains(points) & differing(points, region.points).any(axis=1))
    return region.take(kept).decode(points[kept]) if len(kept) and region.moving[0] else None
