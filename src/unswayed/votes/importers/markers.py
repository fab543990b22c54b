"""Signs that XGBoost was trained with a number for missing, which no booster or file records.

None of this enters a proof. It decides only whether the user is asked.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import open_frame
from unswayed.runtime.arrays import Array, Bools, Ints
from unswayed.votes.importers import ubjson

_SAMPLE = 2000  # rows that the slower tests look at
_FEW_ROWS = 30
_NINES = re.compile(r"-9|-?9{2,}(?:\.9+)?|-?9{2,}[78]|-9\.9+")
_CUSTOMARY = {255.0, -(2.0**15), 2.0**15 - 1, 2.0**16 - 1, -(2.0**31), 2.0**31}
_FIELDS = "default_left", "left_children", "split_conditions", "split_indices", "sum_hessian"


def suspected_marker(classifier: Any, rows: Any) -> tuple[float, int] | None:
    """A number in these rows that may stand for missing and would then go another way at some
    split, with a column that holds it."""
    booster = classifier.booster
    trees, points = _Trees.read(booster), _numbers(rows)
    if trees is None or points.shape[1] != booster.num_features():
        return None
    for column in np.flatnonzero(trees.coded):  # XGBoost trains on no other negative code
        if (negative := points[:, column] < 0).any():
            return _short(points[negative.argmax(), column]), int(column)
    return _Evidence(classifier, trees, points).suspect()


def thresholds_of(booster: Any) -> Array:
    """The numbers that an XGBoost model splits at."""
    trees = _Trees.read(booster)
    return trees.threshold if trees else np.zeros(0)


@dataclass(frozen=True, eq=False)
class _Trees:
    """The numeric splits, and the weight of training at each leaf of the first tree."""

    booster: Any
    feature: Ints
    threshold: Array
    missing_left: Bools
    cover: Array
    coded: Bools  # for each column

    @classmethod
    def read(cls, booster: Any) -> _Trees | None:
        dump = bytes(booster.save_raw("ubj"))
        if not (n_trees := dump.count(b"sum_hessian[$")):
            return None
        trees = ubjson.split_dump(dump)[1]
        sizes, (default, left, threshold, feature, cover) = ubjson.tree_arrays(
            trees, n_trees, *_FIELDS
        )
        coded = np.array(booster.feature_types or ["q"] * booster.num_features()) == "c"
        splits = np.flatnonzero(left >= 0)
        splits = splits[~coded[feature[splits]]]
        cover = np.where(left < 0, cover, 0)[: sizes[0]].astype(np.float64)
        return cls(booster, feature[splits], threshold[splits], default[splits] != 0, cover, coded)

    def columns(self, splits: Bools) -> Bools:
        """The columns that have one of these splits."""
        return np.bincount(self.feature[splits], minlength=len(self.coded)) > 0

    def of(self, column: int) -> Array:
        return self.threshold[self.feature == column]


@dataclass(frozen=True, eq=False)
class _Evidence:
    classifier: Any
    trees: _Trees
    points: Array

    def suspect(self) -> tuple[float, int] | None:
        apart, found = self._set_apart(), []
        for marker in dict.fromkeys([*apart, *self._usual, *self._commonest]):
            holds = (self.points == marker).any(axis=0)
            diverted = (marker < self.trees.threshold) != self.trees.missing_left
            columns = np.flatnonzero(holds & self.trees.columns(diverted))
            if not len(columns) or self._trained_on(marker, holds):
                continue
            as_number, as_missing = self._misfit_as_number, self._misfit(marker)
            if marker in apart:
                doubt = not self._explains(as_number, as_missing, 20)
            elif marker in self._usual:
                doubt = self._explains(as_missing, as_number, 9) or (
                    as_missing < as_number + 10 and self._fills_gaps(marker, holds)
                )
            else:
                doubt = self._explains(as_missing, as_number, 20)
            # In a few rows any 0 or -1 stands out, so there it must also decide a label.
            weak = marker in (0, -1) and len(self.points) < _FEW_ROWS
            if doubt and (not weak or self._changes_a_label(marker)):
                column = apart.get(marker, int(columns[0]))
                found.append((marker not in apart, as_missing, _short(marker), column))
        return min(found)[2:] if found else None

    def _changes_a_label(self, marker: float) -> bool:
        told = replace(self.classifier, missing=float(marker))
        return bool((told.predict(self.points) != self.classifier.predict(self.points)).any())

    @cached_property
    def _sample(self) -> Array:
        return self.points[:: 1 + len(self.points) // _SAMPLE]

    @cached_property
    def _counted(self) -> tuple[Array, Ints]:
        """The numbers in the columns that are split, commonest first."""
        cells = self._sample[:, np.unique(self.trees.feature)]
        values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        order = np.argsort(-counts, kind="stable")
        return values[order], counts[order]

    @cached_property
    def _commonest(self) -> list[float]:
        values, counts = self._counted
        return list(values[:3][counts[:3] > 2])

    @cached_property
    def _usual(self) -> list[Any]:
        """Numbers that people choose as markers, and one that is far commoner than all others."""
        values, counts = self._counted
        near_nines = np.isin(np.abs(np.trunc(values)) % 10, (7, 8, 9)) & (np.abs(values) >= 9)
        nines = [value for value in values[near_nines][:100] if _is_customary(value)]
        spike = values[: int(len(values) > 10 and counts[0] > 5 * counts[1])]
        return [np.float32(0), np.float32(-1), *nines, *spike]

    def _set_apart(self) -> dict[float, int]:
        """Numbers that lie far from the rest of a column and its thresholds, with that column."""
        found: dict[float, int] = {}
        used = np.unique(self.trees.feature)
        for sign, extreme in (-1, np.fmin), (1, np.fmax):
            ends = extreme.reduce(self.points, axis=0)
            repeats = np.count_nonzero(self.points == ends, axis=0)
            for column in used[(ends[used] != 0) & (repeats[used] > 0)].tolist():
                end, cells = ends[column], self.points[:, column]
                customary = _is_customary(end)
                if not (customary or end == -1) and repeats[column] < 3:
                    continue
                others = cells[(cells != end) & ~np.isnan(cells)]
                rest = np.append(others, self.trees.of(column)).astype(np.float64)
                gap, span = (sign * (end - rest)).min(), np.ptp(rest)
                alone = end < 0 <= rest.min()  # the column's only negative number
                if customary:
                    far = gap > span or alone
                elif end == -1 and alone and not np.isnan(cells).any():
                    far = len(np.unique(rest)) >= 5 and (rest.max() > 1 or len(cells) >= _FEW_ROWS)
                else:
                    far = gap > 10 * span and len(np.unique(others)) >= 5
                if far:
                    found.setdefault(end, column)
        return found

    def _trained_on(self, number: float, holds: Bools) -> bool:
        """Whether a threshold shows that training met this as a number.

        The default method splits at numbers of training, and never at a column's least.
        """
        feature, threshold = self.trees.feature, self.trees.threshold
        parts = np.unique(threshold) % 1  # midpoints of whole numbers are often halves
        if number in threshold and (parts == 0).sum() >= 10 + 5 * (parts == 0.5).sum():
            return True
        for column in np.unique(feature[np.isin(threshold, (number, number + 1)) & holds[feature]]):
            own, cells = np.unique(self.trees.of(column)), self.points[:, column]
            if number in own and np.isin(own, cells).mean() > 0.6:  # else they are midpoints
                return True
            if own[0] == number + 1 and not (own % 1).any() and not (cells % 1 > 0).any():
                return True
        return False

    def _fills_gaps(self, marker: float, holds: Bools) -> bool:
        """Whether the columns that had missing cells in training hold the marker, and no NaN."""
        trees = self.trees
        # Where training meets no missing cell, it sends missing to the same side at every split.
        left, right = trees.columns(trees.missing_left), trees.columns(~trees.missing_left)
        gaps = left & right if (left & right).any() else left & right.any()
        # A split of missing from all the numbers lies a little past twice the largest.
        largest = np.fmax.reduce(self.points, axis=0).astype(np.float64)[trees.feature]
        past = trees.threshold - largest - np.abs(largest)
        gaps |= trees.columns(((past > 0) & (past < 2e-5)) | (trees.threshold == -(2.0**-20)))
        if not (gaps & holds).any() or np.isnan(self.points[:, gaps]).any():
            return False
        if len(self.points) >= _FEW_ROWS and holds[gaps].mean() < 0.5:
            return False
        # Among its column's other numbers, it must stand out, or be shunned by the thresholds.
        by_chance = 1.0
        for column in np.flatnonzero(gaps & holds).tolist():
            values, counts = np.unique(self.points[:, column], return_counts=True)
            own, others = trees.of(column), counts[values != marker].max(initial=0)
            at_end = marker <= min(values[0], own.min()) or marker >= max(values[-1], own.max())
            if at_end or counts[values == marker][0] > 2 * others + 1:
                return True
            by_chance *= 1 - np.isin(values, own).mean()
        return by_chance < 0.02

    def _explains(self, misfit: float, rival: float, lead: float) -> bool:
        """Whether, under one reading and not its rival, rows fill the first tree as in training."""
        chance = 3 * int(np.count_nonzero(self.trees.cover)) + 0.02 * len(self._sample)
        return misfit <= chance and rival > max(misfit + lead, 3 * misfit)

    @cached_property
    def _misfit_as_number(self) -> float:
        return self._misfit(np.nan)

    def _misfit(self, marker: float) -> float:
        """The G statistic. In the first round, all rows have the same hessian."""
        import xgboost

        cover = self.trees.cover
        rows = xgboost.DMatrix(self._sample, missing=float(marker))
        leaves = self.trees.booster.predict(
            rows, pred_leaf=True, iteration_range=(0, 1), validate_features=False
        )
        counts = np.bincount(leaves.reshape(len(self._sample), -1)[:, 0].astype(np.int64))
        met = np.flatnonzero(counts)
        expected = counts.sum() * cover[met].clip(1e-30) / max(cover.sum(), 1e-30)
        return float(2 * counts[met] @ np.log(counts[met] / expected))


def _is_customary(number: float) -> bool:
    if abs(number) >= 1e30 or number in _CUSTOMARY:
        return True
    return abs(number) >= 9 and bool(_NINES.fullmatch(f"{_short(number):.12g}"))


def _short(number: float) -> float:
    """The shortest decimal that float32 rounds to this number."""
    return float(str(np.float32(number)))


def _numbers(rows: Any) -> Array:
    """The rows as XGBoost sees them: float32, with codes for categories."""
    frame = open_frame(rows)
    with np.errstate(over="ignore"):
        if set(frame.kinds) <= {"number", "flag"}:
            points = np.array(frame.numbers(), np.float32)
        else:
            points = np.full(frame.shape, np.nan, np.float32)
            for place, kind in enumerate(frame.kinds):
                cells = frame.cells(place)
                if isinstance(cells.dtype, pd.CategoricalDtype):
                    points[:, place] = cells.cat.codes.replace(-1, np.nan)
                elif kind != "category":
                    points[:, place] = pd.to_numeric(np.asarray(cells), errors="coerce")
    points[np.isinf(points)] = np.nan
    return points
