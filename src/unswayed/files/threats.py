"""Threat files: a `Box` in TOML, where a distance may also be a share of its column's range."""

import math
import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from decimal import Context, Decimal
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import Column, Schema, Table
from unswayed.files.tables.request import listing
from unswayed.files.tables.spelling import (
    BLANKS,
    category_matcher,
    category_of,
    label_key,
    matcher,
    name_key,
    number_in,
    text_of,
)
from unswayed.runtime.errors import InputError
from unswayed.threats import Box
from unswayed.threats.ranges import find_columns

KEYS = ("radius", "columns", "bounds", "integers", "max_changes", "movers")
_EXACT = Context(prec=700, traps=[])  # holds a share of the difference of any two floats


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except UnicodeError:
        raise InputError(f"{path}: a TOML file must be saved as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not valid TOML. {error}.") from None


def threat_rules(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The contents of a threat file, or the [threat] of a spec."""
    rules = read_toml(path)
    return rules["threat"] if "target" in rules and type(rules.get("threat")) is dict else rules


def read_threat(
    path: str | os.PathLike[str],
    X: pd.DataFrame,
    schema: Schema,
    classes: Sequence[Any],
    note: Callable[[str], None] = lambda message: None,
) -> Box:
    """The threat that a file describes for these rows, or an `InputError` that names the fault."""
    rules = threat_rules(path)
    try:
        threat = build_threat(rules, X, schema, classes, note)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
    for column in schema.columns:  # a misspelt swap would leave the attacker weaker than meant
        if isinstance(swaps := (threat.columns or {}).get(column.name), Mapping):
            known = {None, *(column.categories or ()), *X[column.name].unique()}
            named = dict.fromkeys(chain(swaps, *swaps.values()))
            if absent := [category for category in named if category not in known]:
                note(
                    f"{path}: column {column.name!r} never holds {listing(absent)}. A misspelling?"
                )
    return threat


def build_threat(
    rules: dict[str, Any],
    X: pd.DataFrame,
    schema: Schema,
    classes: Sequence[Any],
    note: Callable[[str], None] = lambda message: None,
) -> Box:
    """A `Box` in absolute numbers. Percentages are of the columns' ranges in X."""
    if unknown := [key for key in rules if key not in KEYS]:
        raise InputError(f"unknown key {listing(unknown)}. The keys are {listing(KEYS)}.")
    if not rules.keys() & {"radius", "columns"}:
        raise InputError("nothing may change: give a radius, or rules under [columns].")
    match = matcher(schema.names, name_key)

    def place(name: Any) -> int:
        return find_columns([match(text_of(name)) or str(name)], schema)[0]

    def by_name(key: str) -> dict[Any, Any]:
        if not isinstance(rules.get(key, {}), dict):
            raise InputError(f"{key} must be a table, headed [{key}].")
        for name in rules.get(key, {}).keys() & set(KEYS) - set(schema.names):
            raise InputError(f"{name!r} must come before the line [{key}].")
        named = {schema.names[place(name)]: rule for name, rule in rules.get(key, {}).items()}
        if len(named) < len(rules.get(key, {})):
            raise InputError(f"[{key}] names a column twice.")
        return named

    radius, columns = _defaults(rules.get("radius", 0.0), schema)
    columns |= by_name("columns")
    flat = []
    for column in schema.columns:
        if column.name in columns:
            shares = map(percentage, _listed(columns[column.name]))
            if any(shares) and column.categories is None and not _range(X[column.name]):
                flat.append(column.name)
            columns[column.name] = _rule(columns[column.name], column, X[column.name])
    bounds, integers, movers = map(rules.get, ("bounds", "integers", "movers"))
    if not isinstance(integers, bool | None):
        integers = [schema.names[place(name)] for name in _listed(integers)]
    if movers is not None:
        movers = [_spelled(name, matcher(classes, label_key)) for name in _listed(movers)]
    box = Box(
        radius,
        columns,
        by_name("bounds") if isinstance(bounds, dict) else bounds,
        movers,
        integers=integers,
        max_changes=rules.get("max_changes"),
    )
    box.moves(np.zeros(0, int), np.array(classes, object))
    region = box.region(Table.read(X.iloc[:1], schema))  # finds a misfit before any training
    if flat:
        fault = f"a percentage cannot move {listing(flat)}, whose range in these rows is zero"
        remedy = "Give distances in the columns' own units."
        if not region.moving.any():
            raise InputError(f"{fault}, and nothing else moves. {remedy}")
        note(f"{fault}. {remedy}")
    return box


def has_percentages(rules: dict[str, Any]) -> bool:
    """Whether any distance is a share of a range."""
    columns = rules.get("columns")
    distances = [
        *_listed(rules.get("radius")),
        *(columns.values() if type(columns) is dict else ()),
    ]
    return any(percentage(part) for distance in distances for part in _listed(distance))


def rules_of(threat: Box) -> dict[str, Any]:
    """What a threat file holds for a threat that `build_threat` gave."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(plain(key)): plain(item) for key, item in value.items()}
        if isinstance(value, tuple):
            return list(map(plain, value))
        return BLANKS[-1] if value is None else value

    return plain(threat.arguments())


def percentage(value: Any) -> float | None:
    """The share that text such as `5%` stands for."""
    if isinstance(value, str) and value.rstrip().endswith("%"):
        number = number_in(value.strip()[:-1].rstrip())
        return None if number is None else number / 100
    return None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _defaults(radius: Any, schema: Schema) -> tuple[Any, dict[Any, Any]]:
    """The radius that all columns share and, where they share none, the rule of each."""
    parts = _listed(radius)
    low = percentage(parts[0]) if parts and isinstance(parts[0], str) else parts and parts[0]
    offsets = len(parts) == 2 and isinstance(low, int | float) and low <= 0
    if isinstance(radius, list) and (not offsets or (len(schema.names) == 2 and low == 0)):
        if offsets:
            raise InputError("with two columns, this radius is ambiguous: use [columns].")
        if len(parts) != len(schema.names):
            raise InputError(
                f"radius must be one distance, offsets [low, high] with low <= 0 <= high, "
                f"or one entry for each of the {len(schema.names)} columns."
            )
        return 0.0, dict(zip(schema.names, parts, strict=True))
    if any(percentage(part) is not None for part in parts):
        return 0.0, {c.name: radius for c in schema.columns if c.categories is None}
    return tuple(radius) if offsets else radius, {}


def _rule(rule: Any, column: Column, cells: pd.Series) -> Any:
    if isinstance(rule, dict):
        match = category_matcher(column.categories or ())
        if all(isinstance(category, str) for category in column.categories or ()):
            match = partial(_as_a_table_would, match)
        return {
            _spelled(source, match): [_spelled(target, match) for target in _listed(targets)]
            for source, targets in rule.items()
        }
    if isinstance(rule, list):
        return [_distance(end, column, cells) for end in rule]
    return _distance(rule, column, cells)


def _as_a_table_would(match: Callable[[str], Any], text: str) -> Any:
    """A category is spelled the same whether or not a row holds it, as poison could add one."""
    known = match(text)
    return category_of(text) if known is None and text not in BLANKS else known


def _range(cells: pd.Series) -> Decimal:
    """Largest minus smallest, as they are spelled."""
    if cells.dtype.kind == "b":
        return Decimal(1)
    numbers = cells.dropna().to_numpy(f"f{cells.dtype.itemsize if cells.dtype.kind == 'f' else 8}")
    if not len(numbers):
        return Decimal(0)
    return _EXACT.subtract(Decimal(str(numbers.max())), Decimal(str(numbers.min())))


def _distance(value: Any, column: Column, cells: pd.Series) -> Any:
    share = percentage(value)
    if share is None:
        return value
    if column.categories is not None:
        raise InputError(f"Column {column.name!r} is categorical, so it has no range for {value}.")
    if cells.dtype.kind == "b":  # nothing lies between true and false
        share = float(np.trunc(share)) + 0.0
    exact = _EXACT.multiply(Decimal(f"{share:.15g}"), _range(cells))
    distance = float(exact)  # its spelling must not fall short of what a person works out
    short = exact.is_finite() and Decimal(repr(abs(distance))) < exact.copy_abs()
    return math.nextafter(distance, math.copysign(math.inf, share)) if short else distance


def _spelled(value: Any, match: Any) -> Any:
    """A label or category as the table spells it; None for a missing one."""
    if isinstance(value, list | dict):
        raise InputError(f"expected a label or a category, not {value!r}.")
    known = match(text_of(value))
    return known if known is not None else None if value in BLANKS else value
