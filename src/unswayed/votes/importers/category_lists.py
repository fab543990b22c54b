"""Which columns of a saved booster hold categories, and which category has which code."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from unswayed.runtime.arrays import Bools


@dataclass(frozen=True, eq=False)
class Lists:
    """What a booster stores about its categorical columns, by position.

    stored
        For each column, the categories in the order of their codes.
    bare
        The categorical columns without a list. In training they held codes, unless it is `lost`.
    lost
        The lists are not in the file, though there may have been some.
    rivals
        LightGBM's lists do not name their columns. For a column in `stored`, the others that its
        list would fit.
    unplaced
        The columns that LightGBM's lists would fit, if no choice among them is the obvious one.
    ranges
        What LightGBM says of each column's numbers in training.
    """

    stored: dict[int, pd.Index]
    bare: list[int]
    lost: bool = False
    rivals: dict[int, list[int]] = field(default_factory=dict)
    unplaced: list[int] = field(default_factory=list)
    ranges: list[str] = field(default_factory=list)

    def misplaced(self, cells: Mapping[int, Any]) -> tuple[int, int] | None:
        """A column that was given a list, and a rival whose cells speak for that list more."""

        def gain(column: int, listed: pd.Index) -> tuple[float, float]:
            """The share of cells in the list, and that less the share that are trained numbers."""
            values = pd.Series(np.asarray(cells[column], object)).dropna()
            if not len(values):
                return 0.0, 0.0
            share = values.isin(listed.tolist()).mean()
            return share, share - self.trained_on(column, values).mean()

        for column, rivals in self.rivals.items():
            _, own = gain(column, self.stored[column])
            for rival in rivals:
                share, other = gain(rival, self.stored[column])
                if share > 0.5 and other > own:
                    return column, rival
        return None

    def trained_on(self, column: int, values: pd.Series) -> Bools:
        """Which of these values LightGBM met as numbers or codes."""
        numbers, info = pd.to_numeric(values, errors="coerce"), self.ranges[column]
        if info.startswith("["):
            return numbers.between(*_numbers(info)).to_numpy()
        return (numbers.notna() if info == "none" else numbers.isin(_numbers(info))).to_numpy()


def xgboost_lists(classifier: Any) -> Lists:
    booster, version = classifier.booster, classifier.saved_by
    old = version is not None and version < (3, 1)
    stored = {} if old else classifier.categories()
    kinds = booster.feature_types or []
    bare = [place for place, kind in enumerate(kinds) if kind == "c" and place not in stored]
    # Only frames have lists, and names. XGBoost gives their numbers other types than "q".
    lost = booster.feature_names is not None and (old or not (stored or "q" in kinds))
    return Lists(stored, bare, lost)


def lightgbm_lists(classifier: Any, lost: bool, chosen: Collection[int] | None) -> Lists:
    """The lists belong to the pandas categoricals of training, in order, which are `chosen`.

    Usually those are the model's categorical columns. But an ordered one is split as a number,
    and a column of plain numbers may have been declared categorical.
    """
    booster = classifier.booster
    lists = [pd.Index(listed) for listed in booster.pandas_categorical or []]
    head, _, settings = booster.model_to_string(num_iteration=1).partition("\nend of trees")
    ranges = head.partition("\nfeature_infos=")[2].partition("\n")[0].split(" ")
    listed = settings.partition("\n[categorical_feature: ")[2].partition("]\n")[0].split(",")
    declared = [
        place
        for place, info in enumerate(ranges)
        if (str(place) in listed if info == "none" else not info.startswith("["))
    ]
    fits = np.array([[_fits(info, len(own)) for info in ranges] for own in lists], bool)
    options = _options(fits) if lists else []
    rivals: dict[int, list[int]] = {}
    if chosen is not None and len(chosen) == len(lists):
        columns = sorted(chosen)
    elif all(len(own) == 1 for own in options):
        columns = [own[0] for own in options]
    elif len(declared) == len(lists) and fits[np.arange(len(lists)), declared].all():
        columns = declared
        for column, own in zip(columns, options, strict=True):
            rivals[column] = [place for place in own if place not in declared]
    else:
        unplaced = sorted({place for own in options for place in own})
        return Lists({}, declared, unplaced=unplaced or list(range(len(ranges))), ranges=ranges)
    bare = [place for place in declared if place not in columns]
    return Lists(dict(zip(columns, lists, strict=True)), bare, lost, rivals, ranges=ranges)


def _numbers(info: str) -> list[float]:
    """The ends of `[0:2.5]`, or the codes of `-1:2:0`."""
    return [float(number) for number in info.strip("[]").split(":")]


def _fits(info: str, length: int) -> bool:
    """Whether a column's numbers can be the codes of a list of this length."""
    if info == "none":
        return True
    numbers = [number for number in _numbers(info) if number != -1 or info.startswith("[")]
    return all(number.is_integer() and 0 <= number < length for number in numbers)


def _options(fits: Bools) -> list[list[int]]:
    """For each list, the columns that it can have while the others keep their order."""

    def earliest(table: Bools) -> list[int]:
        places = [-1]
        for row in table:
            later = np.flatnonzero(row[places[-1] + 1 :])
            places.append(places[-1] + 1 + int(later[0]) if len(later) else len(row))
        return places[1:]

    firsts, lasts = earliest(fits), earliest(fits[::-1, ::-1])[::-1]
    return [
        [place for place in range(first, len(row) - from_end) if row[place]]
        for row, first, from_end in zip(fits, firsts, lasts, strict=True)
    ]
