"""Radii, valid ranges and integer columns: checked when given, then matched to a table."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.runtime.arrays import Bools, Floats
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.threats.readings import grids_of
from unswayed.threats.region import Region

Key = str | int
Pair = tuple[float | None, float | None]
Bounds = Pair | Mapping[Key, Pair] | None
Integers = bool | Iterable[Key] | None


def check_number(value: Any, what: str) -> float:
    if not isinstance(value, Real) or isinstance(value, bool):
        raise InputTypeError(f"{what} must be a number, not {value!r}.")
    if value != value:
        raise InputError(f"{what} is NaN.")
    try:
        return float(value)
    except OverflowError:
        raise InputError(f"{what} is too large for float64. For no limit, use infinity.") from None


def check_radius(value: Any, what: str) -> float:
    radius = check_number(value, what)
    if radius < 0:
        raise InputError(f"{what} is negative ({radius}); it must be 0 or more.")
    return radius


def check_pair(pair: Any, what: str) -> tuple[float, float]:
    """Read (low, high), where None means no limit."""
    if isinstance(pair, str | Mapping) or not isinstance(pair, Collection) or len(pair) != 2:
        raise InputError(f"{what} must be a pair (low, high), not {pair!r}.")
    low, high = (
        default if end is None else check_number(end, f"An end of {what[0].lower()}{what[1:]}")
        for end, default in zip(pair, (-np.inf, np.inf), strict=True)
    )
    if low > high:
        raise InputError(f"{what} are reversed: low {low} is above high {high}.")
    return low, high


def check_key(key: Any) -> Key:
    if isinstance(key, bool) or not isinstance(key, str | int | np.integer):
        raise InputTypeError(
            f"A threat names a column by its name or its position, not by {key!r}."
        )
    return str(key) if isinstance(key, str) else int(key)


def check_bounds(bounds: Bounds) -> Bounds:
    if isinstance(bounds, Mapping):
        return {
            check_key(key): check_pair(pair, f"The bounds of column {key!r}")
            for key, pair in bounds.items()
        }
    return None if bounds is None else check_pair(bounds, "The bounds")


def check_integers(integers: Integers) -> Integers:
    if integers is None or isinstance(integers, bool):
        return integers or None
    return tuple(check_key(key) for key in ([integers] if isinstance(integers, str) else integers))


def find_columns(keys: Iterable[Key], schema: Schema) -> list[int]:
    """The positions of the columns that a threat names."""
    places: dict[Key, int] = {name: place for place, name in enumerate(schema.names)}
    places.update({place: place for place in range(len(schema.names))})
    found: dict[int, None] = {}
    for key in keys:
        if key not in places:
            close = get_close_matches(str(key), schema.names, n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            if not schema.named:
                hint = f" These columns have no names: use positions 0 to {len(schema.names) - 1}."
            raise InputError(f"The threat names column {key!r}, but there is no such column.{hint}")
        if places[key] in found:
            raise InputError(f"The threat names column {schema.names[places[key]]!r} twice.")
        found[places[key]] = None
    return list(found)


def numeric_region(
    table: Table, moves: Bools | None, offsets: Floats, bounds: Bounds, integers: Integers
) -> Region:
    """The region that (columns, 2) offsets give within the valid values of numeric columns."""
    schema = table.schema
    if not schema.columns:
        raise InputError("This model reads raw input, not columns: describe U(x) with Choices.")
    numeric = ~schema.categorical
    valid = np.tile([-np.inf, np.inf], (len(numeric), 1))
    if isinstance(bounds, Mapping):
        for place, pair in zip(_find_numeric(bounds, schema), bounds.values(), strict=True):
            valid[place] = pair
    elif bounds is not None:
        valid[numeric] = bounds
    valid[table.flags] = valid[table.flags].clip(0, 1)
    whole = numeric.copy() if integers is True else table.flags.copy()
    if isinstance(integers, tuple):
        whole[_find_numeric(integers, schema)] = True
    for place in np.flatnonzero(whole & ~table.flags).tolist():
        fractions = np.flatnonzero(table.points[:, place] % 1 > 0)
        if len(fractions):
            raise InputError(
                f"The threat says that column {schema.names[place]!r} holds integers, "
                f"but it holds {table.points[fractions[0], place]}."
            )
    down, up = np.where(numeric, offsets.T, 0.0).copy()
    floor, ceiling = valid.T.copy()
    scale = np.ones(len(table)) if moves is None else moves.astype(np.float64)
    return Region(table, down, up, floor, ceiling, whole, grids_of(table), scale)


def _find_numeric(keys: Iterable[Key], schema: Schema) -> list[int]:
    places = find_columns(keys, schema)
    for place in places:
        if schema.categorical[place]:
            name = schema.names[place]
            raise InputError(f"Column {name!r} is categorical: it has no bounds or integers.")
    return places
