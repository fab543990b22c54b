"""Spec files: all that a fit would otherwise work out from its table, in TOML for review."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import tomli_w

from unswayed.columns import Column, Schema
from unswayed.files.atomic import atomic_write
from unswayed.files.layout import Layout
from unswayed.files.tables.request import listing
from unswayed.files.tables.spelling import BLANKS, label_key, text_of
from unswayed.files.threats import read_toml, rules_of
from unswayed.runtime.errors import InputError
from unswayed.threats import Box

DIALECT = {
    "encoding": str,
    "separator": str,
    "decimal": str,
    "header_line": int,
    "no_header": bool,
    "sheet": str,
    "skip_bad_lines": bool,
}
_KEYS = {
    "target": str,
    "classes": list,
    "poison": int,
    "dialect": dict,
    "columns": dict,
    "threat": dict,
}
_REQUIRED = ("target", "classes", "columns")
_KINDS = ("number", "category")
_TYPE_NAMES = {str: "text", int: "a whole number", bool: "true or false", list: "a list"}
_PREFACE = """\
# For `unswayed fit TABLE --spec FILE`. These values came from a table that may hold poison:
# check each against what you know of the data, then keep the file where no attacker can write.

"""


@dataclass(frozen=True)
class Spec:
    """`evades` says whether the file has a [threat], which is read as a threat file is."""

    target: str
    classes: list[Any]
    poison: int | None
    dialect: dict[str, Any]
    schema: Schema
    evades: bool


def read_spec(path: Path) -> Spec:
    """The file's contents, or an `InputError` that names the fault."""
    entries = read_toml(path)
    try:
        _check_keys(entries, _KEYS)
        if absent := [key for key in _REQUIRED if not entries.get(key)]:
            raise InputError(
                f"it lacks {listing(absent)}. `audit --write-spec` writes a whole one."
            )
        dialect = entries.get("dialect", {})
        _check_keys(dialect, DIALECT)
        if dialect.get("decimal", ".") not in (".", ","):
            raise InputError('decimal must be "." or ",".')
        if entries.get("poison", 0) < 0:
            raise InputError("poison must not be negative.")
        classes, schema = _classes(entries["classes"]), _schema(entries["columns"])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    poison, evades = entries.get("poison"), "threat" in entries
    return Spec(entries["target"], classes, poison, dialect, schema, evades)


def write_spec(
    path: Path,
    target: str,
    classes: list[Any],
    poison: int | None,
    layout: Layout,
    schema: Schema,
    threat: Box,
) -> None:
    entries = {
        "target": target,
        "classes": classes,
        "poison": poison,
        "dialect": {
            key: value for key, value in asdict(layout).items() if key in DIALECT and value
        },
        "columns": {c.name: _KINDS[c.categories is not None] for c in schema.columns},
        "threat": None if threat == Box() else rules_of(threat),
    }
    text = tomli_w.dumps({key: value for key, value in entries.items() if value is not None})
    with atomic_write(path) as file:
        file.write((_PREFACE + text).encode())


def classes_in(words: list[str]) -> list[Any]:
    """Labels as they were typed, in the type that a table of them would be read with."""
    texts = list(map(text_of, words))
    if all(text.lower() in ("true", "false") for text in texts):
        return _classes([bool(label_key(text)) for text in texts])
    numbers = [int(key) for key in map(label_key, texts) if isinstance(key, float) and key % 1 == 0]
    plain = [text.removeprefix("+") for text in texts] == list(map(str, numbers))
    return _classes(numbers if plain else texts)


def _check_keys(entries: dict[str, Any], types: dict[str, Any]) -> None:
    for key, value in entries.items():
        if key not in types:
            raise InputError(f"unknown key {key!r}. The keys here are {listing(list(types))}.")
        if type(value) is not types[key]:
            wanted = _TYPE_NAMES.get(types[key], f"a table, headed [{key}]")
            raise InputError(f"{key} must be {wanted}, not {value!r}.")


def _classes(labels: list[Any]) -> list[Any]:
    if {type(label) for label in labels} not in ({str}, {int}, {bool}):
        raise InputError("the classes must be all text, all whole numbers, or true and false.")
    if len(set(labels)) < max(len(labels), 2) or any(label in BLANKS for label in labels):
        raise InputError(f"the classes must be two or more different labels, not {labels}.")
    return sorted(labels)


def _schema(kinds: dict[str, Any]) -> Schema:
    for name, kind in kinds.items():
        if kind not in _KINDS:
            raise InputError(f'column {name!r} must be "number" or "category", not {kind!r}.')
    columns = (Column(name, () if kind == "category" else None) for name, kind in kinds.items())
    return Schema(tuple(columns), named=True)
