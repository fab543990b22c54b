"""The threat in which each column moves within its own limits."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import Category, Table, canonical
from unswayed.columns.values import factorize
from unswayed.runtime.arrays import Bools, Floats
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.threats import ranges
from unswayed.threats.integers import inexact_integers
from unswayed.threats.region import Region, Swaps
from unswayed.threats.threat import NumericThreat


class Box(NumericThreat):
    """Each column may change on its own, within a closed interval or a set of categories.

    Parameters
    ----------
    radius
        How far numeric columns that `columns` does not name may move, in their own units: one
        radius, one tuple of signed offsets `(low, high)`, or a list with either for each column.
    columns
        Rules by column name or position. A numeric column takes a radius or signed offsets with
        `low <= 0 <= high`, which may be infinite. A categorical column takes `"any"`, which
        includes unseen categories and missing, or swaps such as `{"DE": ["AT", "CH"]}`.
    bounds
        The valid range `(low, high)` of all numeric columns, or a mapping from columns to
        ranges. None is no limit. A row outside its range may stay, or move toward it.
    movers
        The true classes that attack; by default all.
    integers
        Columns that hold only whole numbers, or True for all. Boolean columns always do.
    max_changes
        The most columns that may change at once.

    Examples
    --------
    >>> Box(columns={"amount": (-50, 0), "country": "any"}, movers=["fraud"])
    Box(0.0, columns={'amount': (-50.0, 0.0), 'country': 'any'}, movers=('fraud',))
    """

    radius: Any
    columns: dict[ranges.Key, Any] | None
    bounds: ranges.Bounds
    integers: ranges.Integers
    max_changes: int | None

    def __init__(
        self,
        radius: Any = 0.0,
        columns: Mapping[ranges.Key, Any] | None = None,
        bounds: ranges.Bounds = None,
        movers: Iterable[Any] | None = None,
        *,
        integers: ranges.Integers = None,
        max_changes: int | None = None,
    ) -> None:
        if isinstance(radius, pd.Series) and all(isinstance(key, str) for key in radius.index):
            radius, columns = 0.0, {**radius.to_dict(), **(columns or {})}
        if columns is not None and not isinstance(columns, Mapping):
            raise InputTypeError(f"columns must map each column to its rule, not be {columns!r}.")
        if max_changes is not None:
            if not ranges.check_radius(max_changes, "max_changes").is_integer():
                raise InputError(f"max_changes must be a whole number, not {max_changes!r}.")
            max_changes = int(max_changes)
        rules = {ranges.check_key(k): _check_rule(rule, k) for k, rule in (columns or {}).items()}
        self._freeze(
            movers,
            radius=_check_default(radius),
            columns=rules or None,
            bounds=ranges.check_bounds(bounds),
            integers=ranges.check_integers(integers),
            max_changes=max_changes,
        )

    def region(self, table: Table, moves: Bools | None = None) -> Region:
        schema, rules = table.schema, self.columns or {}
        offsets, swaps = self._default_offsets(len(schema.columns)), {}
        for place, rule in zip(ranges.find_columns(rules, schema), rules.values(), strict=True):
            name, for_categories = schema.names[place], isinstance(rule, str | dict)
            if schema.categorical[place] and for_categories:
                swaps[place] = _swaps(rule, table, place)
            elif rule == "any" and table.flags[place] and not pd.isna(table.points[:, place]).any():
                offsets[place] = -1, 1
            elif for_categories:
                raise InputError(
                    f"Column {name!r} is numeric, so it takes a radius or offsets (which may be "
                    f"infinite), not {rule!r}. To swap its values, make it a categorical column."
                )
            elif schema.categorical[place] and any(_offsets(rule)):
                raise InputError(
                    f"Column {name!r} is categorical, so it takes 'any' or swaps, not {rule!r}."
                )
            else:
                offsets[place] = _offsets(rule)
        region = ranges.numeric_region(table, moves, offsets, self.bounds, self.integers)
        if self.max_changes is not None:
            region = replace(region, norm=0, budget=self.max_changes)
        return replace(region, swaps=swaps, obstacle=inexact_integers(region))

    def _default_offsets(self, n_columns: int) -> Floats:
        if isinstance(self.radius, list):
            if len(self.radius) != n_columns:
                raise InputError(
                    f"The threat has {len(self.radius)} radii, but there are {n_columns} columns."
                )
            return np.array([_offsets(rule) for rule in self.radius])
        low, high = _offsets(self.radius)
        if n_columns == 2 and low == 0 < high:
            raise InputError(
                f"With two columns, Box({self.radius}) is ambiguous. Write [0, {high}] for a "
                f"radius each, or [{self.radius}, {self.radius}] for offsets."
            )
        return np.tile([low, high], (n_columns, 1))


def _offsets(rule: Any) -> tuple[float, float]:
    return rule if isinstance(rule, tuple) else (-rule, rule)


def _check_default(radius: Any) -> Any:
    if isinstance(radius, Mapping):
        raise InputTypeError(
            "Rules by column name go in columns=, as in Box(columns={'amount': 5})."
        )
    if isinstance(radius, np.ndarray):
        radius = radius.tolist()
    first = radius[0] if isinstance(radius, tuple) and len(radius) == 2 else 1
    signed = first is None or (isinstance(first, Real) and first <= 0)
    if signed or isinstance(radius, str) or not np.iterable(radius):
        return _check_movement(radius, "")
    return [_check_movement(rule, f" of column {place}") for place, rule in enumerate(radius)]


def _check_movement(rule: Any, where: str) -> float | tuple[float, float]:
    if isinstance(rule, str) or not np.iterable(rule):
        return ranges.check_radius(rule, f"The radius{where}")
    low, high = ranges.check_pair(rule, f"The offsets{where}")
    if not low <= 0 <= high:
        raise InputError(f"The offsets{where} must satisfy low <= 0 <= high, not ({low}, {high}).")
    return low, high


def _check_rule(rule: Any, key: ranges.Key) -> Any:
    if isinstance(rule, Mapping):
        return {canonical(source): _check_targets(targets) for source, targets in rule.items()}
    if isinstance(rule, str) and rule != "any":
        raise InputError(f"The rule for column {key!r} is {rule!r}; the only word known is 'any'.")
    return rule if isinstance(rule, str) else _check_movement(rule, f" of column {key!r}")


def _check_targets(targets: Any) -> tuple[Category | None, ...]:
    if isinstance(targets, str) or not np.iterable(targets):
        targets = [targets]
    return tuple(canonical(target) for target in targets)


def _swaps(rule: Any, table: Table, place: int) -> Swaps:
    column = table.schema.columns[place]
    if rule == "any":
        return Swaps(np.zeros(len(table), np.int32), np.ones((1, column.n_codes + 1), bool), [{}])
    kinds = {isinstance(value, str) for value in column.categories or ()}
    # Group 0 offers nothing. Rows are grouped by raw value, as unseen categories share a code.
    allowed = np.zeros((len(rule) + 1, column.n_codes + 1), bool)
    names: list[dict[int, Category | None]] = [{}]
    for group, (source, targets) in enumerate(rule.items(), start=1):
        for value in (source, *targets):
            if kinds and value is not None and isinstance(value, str) not in kinds:
                raise InputError(
                    f"The swaps of column {column.name!r} name {value!r}, but its categories "
                    f"are of another type, like {column.value(0)!r}."
                )
        names.append({-1 if t is None else int(column.code(t)): t for t in reversed(targets)})
        allowed[group, list(names[group])] = True
    groups = {source: group for group, source in enumerate(rule, start=1)}
    indices, distinct = factorize(table.cells(place))
    by_value = [groups.get(canonical(value), 0) for value in distinct]
    return Swaps(np.array(by_value, np.int32)[indices], allowed, names)
