"""The user's raw columns as a schema: which are categorical, and with what categories."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import Category, Column, canonical
from unswayed.columns.frames import Frame
from unswayed.columns.values import factorize
from unswayed.runtime.errors import InputError
from unswayed.runtime.limits import MAX_CATEGORIES, refuse_above
from unswayed.votes.importers.copies import Coding, refuse
from unswayed.votes.importers.steps import Lane


class CodeColumn(Column):
    """Numbers that the model takes for codes. It would cut a fraction off, and so find in it a
    known category rather than an unseen one; a huge code may round to the marker of missing."""

    def code(self, value: Any) -> float:
        code, value = super().code(value), canonical(value)
        if code == self.n_codes - 1 and not (isinstance(value, int) and abs(value) < 2**24):
            raise InputError(
                f"Column {self.name!r} holds category codes, which are whole numbers below "
                f"2**24: {value!r} is not one."
            )
        return code


class NoneColumn(Column):
    """A categorical column whose missing cells are None, which scikit-learn tells from NaN."""

    missing = None


def column_names(frame: Frame, model: Any) -> Sequence[str]:
    """The frame's names; for an array those of training, so that a threat can use them."""
    names = frame.names or getattr(model, "feature_names_in_", None)
    if names is None or len(names) != frame.shape[1] or str(names[0]) == "Column_0":
        return [f"x{place}" for place in range(frame.shape[1])]
    return list(names)


def raw_columns(
    frame: Frame,
    names: Sequence[str],
    lanes: Sequence[Lane],
    codings: Mapping[int, Coding],
    codes: Mapping[int, Sequence[int]],
    through_sklearn: bool,
) -> dict[int, Column]:
    """The columns by position. The model encodes some inputs itself, and takes others for `codes`.

    Dates and the like are left out if the model drops them.
    """
    known = {**codes, **{place: coding.categories for place, coding in codings.items()}}
    coded = {lanes[place].source for place in codes if lanes[place].categories is None}
    by_source: dict[int, list[tuple[Lane, Any]]] = {}
    for place, lane in enumerate(lanes):
        own = known.get(place) if lane.categories is None else lane.categories
        if own is not None and lane.categories is None and lane.scalings:
            refuse(f"Column {names[lane.source]!r}", "it is scaled, then read as a category")
        by_source.setdefault(lane.source, []).append((lane, own))
    columns = {}
    for source, (name, kind) in enumerate(zip(names, frame.kinds, strict=True)):
        if source in by_source:
            uses = by_source[source]
            categories = _categories(frame, source, name, uses)
            encoded = categories is not None and source not in coded
            none = through_sklearn and _missing_is_none(frame, source, name, uses, encoded)
            form = CodeColumn if source in coded else NoneColumn if none else Column
            columns[source] = form(name, categories)
        elif kind != "other" or not frame.names:
            numeric = kind in ("number", "flag") or (kind == "object" and _numeric(frame, source))
            columns[source] = Column(name, None if numeric else ())
    return columns


def _numeric(frame: Frame, source: int) -> bool:
    return not any(isinstance(cell, str) for cell in frame.cells(source))


def _lists(uses: list[tuple[Lane, Any]]) -> list[Any]:
    """What each encoder of a column knows."""
    return list({id(own): own for _, own in uses if own is not None}.values())


def _categories(
    frame: Frame, source: int, name: str, uses: list[tuple[Lane, Any]]
) -> tuple[Category, ...] | None:
    lists = _lists(uses)
    markers = {marker for lane, _ in uses for marker in lane.markers if not pd.isna(marker)}
    if not lists:
        if markers:
            refuse(f"Column {name!r}", f"SimpleImputer replaces {markers.pop()!r}, rather than NaN")
        return None
    if any(own is None and not lane.indicator for lane, own in uses):
        refuse(f"Column {name!r}", "it is used both as a number and as a category")
    values = [*(value for own in lists for value in own), *markers]
    if any(lane.categories is None for lane, _ in uses):  # the model may tell new values apart
        values += factorize(frame.cells(source))[1]
    categories = tuple(
        value for value in dict.fromkeys(map(canonical, values)) if value is not None
    )
    refuse_above(MAX_CATEGORIES, len(categories), f"categories in column {name!r}")
    return categories


def _missing_is_none(
    frame: Frame, source: int, name: str, uses: list[tuple[Lane, Any]], encoded: bool
) -> bool:
    """scikit-learn's steps tell None from NaN, while we know one missing: which of them is it?

    It can be None if no row holds NaN, and NaN, which "any" also reaches, acts as some category
    does. That is so when no encoder knows NaN: it is then unseen, or becomes an imputer's fill,
    which only an indicator or a second encoder could tell from that category itself.
    """
    if not isinstance(frame.native, np.ndarray | pd.DataFrame):
        return False  # other frames have one missing, as we do
    lists, lanes = _lists(uses), [lane for lane, _ in uses]
    markers = [marker for lane in lanes for marker in lane.markers]
    known = [value for own in lists for value in own]
    knows_none = encoded and any(value is None for value in (*known, *markers))
    if frame.kinds[source] != "object" and not knows_none:
        return False
    spellings = _missing_in(frame.cells(source)) | ({"None"} if knows_none else set())
    if spellings <= {"nan"}:
        return False
    if encoded:
        filled = any(marker is not None and pd.isna(marker) for marker in markers)
        noticed = filled and (len(lists) > 1 or any(lane.indicator for lane in lanes))
        if spellings == {"None"} and not noticed and "nan" not in _missing_in(known):
            if frame.kinds[source] != "object":
                refuse(f"Column {name!r}", "the model knows None in it, so pass it as objects")
            return True
    elif spellings <= {"nan", "None"} and not markers:
        return False  # both become NaN when they are made numbers
    refuse(
        f"Column {name!r}",
        f"it marks missing cells with {min(spellings - {'nan'})}, which this model treats apart "
        "from NaN. Use NaN, in training as well",
    )


def _missing_in(values: Any) -> set[str]:
    """How these values spell missing."""
    values = np.asarray(values, object)
    return {str(value) for value in values[pd.isna(values)]}
