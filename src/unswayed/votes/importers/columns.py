"""The user's raw columns as a schema: which are categorical, and with what categories."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import Column, canonical
from unswayed.columns.frames import Frame
from unswayed.runtime.limits import MAX_CATEGORIES, refuse_above
from unswayed.votes.importers.copies import refuse
from unswayed.votes.importers.steps import Lane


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
    known: Mapping[int, Sequence[Any]],
    through_sklearn: bool,
) -> dict[int, Column]:
    """The columns by position. `known` holds the categories of inputs that the model encodes.

    Dates and the like are left out if the model drops them.
    """
    by_source: dict[int, list[tuple[Lane, Any]]] = {}
    for place, lane in enumerate(lanes):
        own = known.get(place) if lane.categories is None else lane.categories
        if own is not None and lane.categories is None and lane.scalings:
            refuse(f"Column {names[lane.source]!r}", "it is scaled, then read as a category")
        by_source.setdefault(lane.source, []).append((lane, own))
    columns = {}
    for source, (name, kind) in enumerate(zip(names, frame.kinds, strict=True)):
        if source in by_source:
            columns[source] = _column(frame, source, name, by_source[source], through_sklearn)
        elif kind != "other" or not frame.names:
            numeric = kind in ("number", "flag") or (kind == "object" and _numeric(frame, source))
            columns[source] = Column(name, None if numeric else ())
    return columns


def _numeric(frame: Frame, source: int) -> bool:
    return not any(isinstance(cell, str) for cell in frame.cells(source))


def _column(
    frame: Frame, source: int, name: str, uses: list[tuple[Lane, Any]], through_sklearn: bool
) -> Column:
    lists = list({id(own): own for _, own in uses if own is not None}.values())
    markers = {marker for lane, _ in uses for marker in lane.markers if not pd.isna(marker)}
    if through_sklearn:
        _require_nan_for_missing(frame, source, name, lists)
    if not lists:
        if markers:
            refuse(f"Column {name!r}", f"SimpleImputer replaces {markers.pop()!r}, rather than NaN")
        return Column(name)
    if any(own is None and not lane.indicator for lane, own in uses):
        refuse(f"Column {name!r}", "it is used both as a number and as a category")
    values = [*(value for own in lists for value in own), *markers]
    if any(lane.categories is None for lane, _ in uses):  # the model may tell new values apart
        values += pd.factorize(frame.cells(source))[1].tolist()
    categories = tuple(
        value for value in dict.fromkeys(map(canonical, values)) if value is not None
    )
    refuse_above(MAX_CATEGORIES, len(categories), f"categories in column {name!r}")
    return Column(name, categories)


def _require_nan_for_missing(frame: Frame, source: int, name: str, lists: list[Any]) -> None:
    """scikit-learn's steps take None for a value apart from NaN, while we know one missing."""
    if not isinstance(frame.native, np.ndarray | pd.DataFrame):
        return  # other frames have None only
    spellings = [value for own in lists for value in own if value is None]
    if frame.kinds[source] == "object":
        cells = np.asarray(frame.cells(source))
        spellings += [cell for cell in cells[pd.isna(cells)] if not isinstance(cell, float)]
    if spellings:
        refuse(
            f"Column {name!r}",
            f"it marks missing cells with {spellings[0]!r}, which scikit-learn treats apart from "
            "NaN. Use NaN, in training as well",
        )
