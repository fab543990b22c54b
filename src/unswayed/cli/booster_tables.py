"""Reading a table as an XGBoost or LightGBM file would have it read, or asking how."""

import csv
import re
from collections import Counter
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unswayed.cli.booster_options import Conventions
from unswayed.cli.exits import UsageError
from unswayed.files.layout import Layout
from unswayed.files.tables import Request, Rows, read_table
from unswayed.files.tables.libsvm import BoosterRequest
from unswayed.files.tables.spelling import MISSING_NUMBERS, text_of
from unswayed.runtime.errors import InputError
from unswayed.votes.importers.boosters import ASK_FOR_COLUMNS, SavedBooster
from unswayed.votes.importers.loading import load_booster
from unswayed.votes.importers.markers import thresholds_of

# Both libraries take categories only from frames, and `pandas.read_csv` reads these as missing.
_PANDAS_WORDS = frozenset(
    (
        *("", "NA", "N/A", "n/a", "<NA>", "#NA", "#N/A", "#N/A N/A", "NULL", "null", "None"),
        *("NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
    )
)


def open_booster(path: Path, conventions: Conventions, layout: Layout) -> SavedBooster:
    booster = load_booster(
        path, missing=conventions.missing, raw_cut=conventions.raw_cut, codes=conventions.codes
    )
    if layout.categorical and booster.library == "lightgbm":
        names = [
            name
            for entry in layout.categorical
            for name in ([entry] if entry.replace(" ", "_") in booster.names else entry.split(","))
        ]
        booster = replace(booster, chosen=frozenset(_place(booster, name) for name in names))
    booster = booster.with_lists(dict(_stated(booster, entry) for entry in conventions.categories))
    booster.require_lists()
    return booster


def _place(booster: SavedBooster, name: str) -> int:
    """A column by its name in the model, or by its number there from 1."""
    numbered = name.isdecimal() and name not in booster.names and int(name) > 0
    return booster.place(int(name) - 1 if numbered else name)


def _stated(booster: SavedBooster, entry: str) -> tuple[int, pd.Index]:
    name, _, listed = entry.partition("=")
    words: list[Any] = _words(listed)
    if "" in words or len(set(words)) < len(words):
        raise UsageError(
            f"--categories takes a column and different values, such as size=S,M,L, not {entry!r}."
        )
    if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", word) for word in words):
        words = list(map(int, words))
    return _place(booster, name), pd.Index(words)


def _words(listed: str) -> list[str]:
    """Separated by commas, and quoted as in a CSV file if they hold one."""
    return [text_of(word) for word in next(csv.reader([listed], skipinitialspace=True))] or [""]


def read_for_booster(
    booster: SavedBooster, path: Path, request: Request, conventions: Conventions
) -> tuple[SavedBooster, Rows]:
    """The rows, and the model once they have left no doubt about how it reads them."""
    stated = None if conventions.missing_words is None else set(_words(conventions.missing_words))
    try:
        rows = read_table(path, _request(booster, request, conventions, stated))
    except InputError as error:
        raise InputError(f"{error}{_hint(booster, str(error))}") from error
    if booster.schema.named:
        _require_own_columns(rows)
    for column in booster.schema.columns:
        if column.categories is not None:
            cells = _categories(booster, rows.X[column.name], column.categories, stated)
            rows.X[column.name] = cells
    # The reader has typed the columns as the model says, so their types tell nothing more.
    typed = rows.X.select_dtypes("category")
    return booster.settled_for(rows.X.astype(dict.fromkeys(typed, object))), rows


def _request(
    booster: SavedBooster, request: Request, conventions: Conventions, stated: set[str] | None
) -> Request:
    own, xgboost = booster.classifier.booster, booster.library == "xgboost"
    if booster.schema.named:
        spare_first = False
    elif xgboost:
        spare_first = "f0" not in own.get_score()
    else:
        spare_first = booster.lists.ranges[0] == "none"
    # To LightGBM, a word that it does not know is missing anyway.
    words = _PANDAS_WORDS if xgboost else _PANDAS_WORDS | MISSING_NUMBERS
    return replace(
        BoosterRequest(**{field.name: getattr(request, field.name) for field in fields(request)}),
        absent={"missing": np.nan, "zero": 0.0, None: booster.absent}[conventions.absent],
        missing_words=words if stated is None else {"", *stated},
        spare_first=spare_first,
        thresholds=thresholds_of(own) if xgboost else (),
    )


def _hint(booster: SavedBooster, fault: str) -> str:
    """What else to say of a fault in a column that may be numeric only by our reading."""
    lists = booster.lists

    def named(places: Any) -> bool:
        return any(repr(booster.names[place]) in fault.replace(" ", "_") for place in places)

    if named(place for rivals in lists.rivals.values() for place in rivals):
        return f" LightGBM does not say which columns have categories. {ASK_FOR_COLUMNS}"
    if named(set(lists.bare) - booster.stated.keys()):
        return " The model has no list of this column's categories: give it with --categories."
    return ""


def _require_own_columns(rows: Rows) -> None:
    """The reader forgives a name's case, which must not give a column to the wrong owner."""
    for name, heading in rows.headings.items():
        if heading != name and heading in rows.headings:
            raise InputError(
                f"The model's column {name!r} would be read from the table's {heading!r}, which "
                "is another of its columns. Give the table the names and the order of training."
            )
    for heading, count in Counter(rows.headings.values()).most_common(1):
        if count > 1:
            raise InputError(
                f"The table's column {heading!r} fits {count} of the model's: give the table the "
                "names of training."
            )


def _categories(
    booster: SavedBooster, cells: pd.Series, known: tuple[Any, ...], stated: set[str] | None
) -> pd.Series:
    """A column of categories without the words that stand for missing."""
    held = cells.cat.categories.tolist()
    spellings = Counter(map(text_of, known))
    for value in held:
        text = text_of(value)
        if spellings[text] > 1 and text not in (stated or ()):
            raise InputError(
                f"The model has several categories in column {cells.name!r} that a table spells "
                f"{text!r}, as they differ only in spaces or type. Use certify, in Python."
            )
        # XGBoost would read a new word as one that it knows. An empty cell may be a category.
        new = booster.library == "xgboost" and text in MISSING_NUMBERS and not spellings[text]
        if stated is None and (new or text == "") and (cells == value).any():
            raise InputError(
                f"Column {cells.name!r} holds {text!r}, which may be a category or stand for "
                f"missing. List the words that do, as in --missing-words '{text},NA'."
            )
    return cells.cat.remove_categories(
        [value for value in held if text_of(value) in (stated or ())]
    )
