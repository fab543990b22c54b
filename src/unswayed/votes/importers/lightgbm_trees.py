"""LightGBM: left when `x <= threshold` in float64, once tiny dense inputs have become zero."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from scipy.sparse import issparse

from unswayed.columns import open_frame
from unswayed.runtime.arrays import Array, Floats, Ints, require
from unswayed.runtime.errors import InputError
from unswayed.votes.importers import fields
from unswayed.votes.importers.copies import (
    DAMAGED,
    Blank,
    Coding,
    Copy,
    behaves_as,
    boosted,
    refuse,
    require_trees,
)
from unswayed.votes.importers.lightgbm_fields import require_known_estimator, require_known_text
from unswayed.votes.importers.rounding import UNIT, reach, sum_error, worst_pair

_OBJECTIVES = ("binary", "cross_entropy", "multiclass", "multiclassova")
_TINY = float(np.float32(1e-35))  # inputs no larger than this are read as zero
_BY_SET, _DEFAULT_LEFT = 1, 2  # bits of a split's decision type
_MISSING_IS_ZERO, _ZERO_IS_MISSING = 0, 1  # its next two bits; otherwise only NaN is missing
_LAST_DECISION = 0b1011
_WIDEST_TIE = 1e-3


@dataclass(frozen=True, eq=False)
class Classifier:
    """A raw booster that predicts labels."""

    booster: lightgbm.Booster

    @classmethod
    def load(cls, content: bytes) -> Classifier:
        # Given the trees' sizes, LightGBM reads them in threads, where an error ends the process.
        text = re.sub(r"\ntree_sizes=.*", "", content.decode().replace("\r\n", "\n"))
        booster = lightgbm.Booster(model_str=text)
        if "\nis_linear=1" not in text:  # such trees are refused when they are copied
            require_known_text(text, "This LightGBM file")  # LightGBM skips what it does not know
        return cls(booster)

    @property
    def classes_(self) -> Ints:
        _objective(self.booster.model_to_string(num_iteration=1))
        return np.arange(max(2, self.booster.num_model_per_iteration()))

    @property
    def n_features_in_(self) -> int:
        return self.booster.num_feature()

    @property
    def feature_names_in_(self) -> list[str] | None:
        names = self.booster.feature_name()
        return None if names == [f"Column_{place}" for place in range(len(names))] else names

    def predict(self, X: Any) -> Ints:
        output = np.asarray(self.booster.predict(X))
        return output.argmax(axis=1) if output.ndim == 2 else (output > 0.5).astype(np.int64)


def copy_model(model: Any, inputs: Any) -> Copy | None:
    """The copy of a classifier that is given `inputs`, or None for another kind of model."""
    fields.require_version("lightgbm", lightgbm.__version__)
    if isinstance(model, Classifier):
        return _copy(model.booster, model.booster, inputs, "iuO")
    if not behaves_as(model, lightgbm.LGBMClassifier):
        return None
    require_known_estimator(model)
    return _copy(model, model.booster_, inputs, "iu")


def _objective(text: str) -> tuple[str, float]:
    """The objective's name, and the factor on the scores inside its sigmoid."""
    found = re.search(r"\nobjective=(\w+)(?:.* sigmoid:(\S+))?", text[: text.index("\n\n")])
    if found is None or found[1] not in _OBJECTIVES:
        name = found[1] if found else "a custom one"
        refuse("This LightGBM model", f"its objective, {name}, gives no classes")
    return found[1], float(found[2] or 1)


def _lines(text: str, name: str) -> list[str]:
    return re.findall(f"\n{name}=(.*)", text)


def _numbers(text: str, name: str, dtype: type = np.int64) -> Array:
    """One field of every tree, end to end."""
    joined = " ".join(_lines(text, name)).strip()
    return np.fromstring(joined, dtype, sep=" ") if joined else np.zeros(0, dtype)


def _copy(original: Any, booster: lightgbm.Booster, inputs: Any, cast_kinds: str) -> Copy:
    text = booster.model_to_string()  # up to the best iteration, as `predict` is
    objective, slope = _objective(text)
    averaged = "\naverage_output\n" in text[: text.index("\n\n") + 1]
    if "\nis_linear=1" in text:
        refuse("This LightGBM model", "linear_tree=True is not supported")
    if "\nTree=" not in text:
        refuse("This LightGBM model", "it has no trees")
    require_known_text(text, "This LightGBM model")
    text, _, settings = text.partition("\nend of trees")
    listed = re.search(r"\n\[categorical_feature: (.*)]", settings)
    declared = set(listed[1].split(",")) if listed else set()
    n_leaves, n_scores = _numbers(text, "num_leaves"), booster.num_model_per_iteration()
    if objective.startswith("multiclass") != (n_scores > 1):
        refuse("This LightGBM model", f"its objective, {objective}, does not fit num_class")
    # Each tree is laid out as its splits, then its leaves.
    sizes = 2 * n_leaves - 1
    tree = np.repeat(np.arange(len(sizes)), sizes)
    split = np.arange(len(tree)) < (np.cumsum(sizes) - n_leaves)[tree]

    def spread(numbers: Array, at_leaves: Any = 0) -> Array:
        nodes = np.full(len(tree), at_leaves, numbers.dtype)
        nodes[split] = numbers
        return nodes

    def children(name: str) -> Array:
        child = _numbers(text, name)
        return spread(np.where(child < 0, n_leaves[tree[split]] - 1 + ~child, child), -1)

    decision = spread(_numbers(text, "decision_type"))
    if len(unknown := decision[(decision < 0) | (decision > _LAST_DECISION)]):
        refuse("This LightGBM model", f"it has splits of an unknown decision_type, {unknown[0]}")
    threshold, value = spread(_numbers(text, "threshold", float)), np.zeros(len(tree))
    value[~split] = _numbers(text, "leaf_value", float)
    by_set, missing = decision & _BY_SET > 0, decision >> 2 & 3
    missing_left = np.where(missing == _MISSING_IS_ZERO, threshold >= 0, decision & _DEFAULT_LEFT)
    n_sets = _numbers(text, "num_cat")
    sets = (np.cumsum(n_sets) - n_sets)[tree] + np.where(by_set, threshold, 0)
    tree_class, base = np.arange(len(sizes)) % n_scores, np.zeros(n_scores)
    n_rounds, largest = len(sizes) // n_scores, reach(sizes, value, tree_class, base)
    tie = _tie(objective, slope / (n_rounds if averaged else 1), largest)
    left, right = children("left_child"), children("right_child")
    feature = spread(_numbers(text, "split_feature"))
    require_trees(sizes, left, right, feature, booster.num_feature())
    forest = boosted(
        sizes,
        left,
        value,
        tree_class,
        base,
        right=right,
        feature=feature,
        threshold=threshold if _is_read_raw(inputs) else _around_zero(threshold),
        missing_left=(missing_left != 0) & ~by_set,
        category_set=np.where(by_set, sets, -1).astype(np.int32),
        category_sets=_sets(text),
        rounding=worst_pair(sum_error(n_rounds + 2, largest, np.float64)) + tie,
        exact_on_grid=False,
    )
    splits = np.flatnonzero(split)
    in_order = np.minimum(forest.left[splits], forest.right[splits]) > splits
    require(in_order & (sets[splits] < len(forest.category_sets) + ~by_set[splits]), DAMAGED)
    zero_is_missing = split & ~by_set & (missing == _ZERO_IS_MISSING)
    return Copy(
        forest,
        partial(original.predict, raw_score=True),
        _codings(booster, inputs),
        blank=Blank(-_TINY, _TINY, zero_is_missing) if zero_is_missing.any() else None,
        casts_rows=_casts_rows(inputs, threshold, cast_kinds),
        declared=[place for place in range(booster.num_feature()) if str(place) in declared],
        repeatable=True,
    )


def _is_read_raw(inputs: Any) -> bool:
    """Sparse rows, and the frames that go through Arrow, keep their tiny numbers."""
    if issparse(inputs):
        return True
    frame = open_frame(inputs)
    if isinstance(frame.native, np.ndarray | pd.DataFrame):
        return False
    if set(frame.kinds) - {"number", "flag"}:  # on these, its `predict` can end the process
        raise InputError("LightGBM reads categories only from pandas frames: use X.to_pandas().")
    return True


def _around_zero(threshold: Floats) -> Floats:
    """Every tiny input goes the way of zero."""
    tiny = (threshold >= -_TINY) & (threshold < _TINY)
    return np.where(tiny, np.where(threshold >= 0, _TINY, np.nextafter(-_TINY, -1)), threshold)


def _tie(objective: str, slope: float, largest: Floats) -> float:
    """How near two scores must be for their probabilities, good to 4 units, to tie or cross.

    A sigmoid's logarithm rises at the rate slope / (1 + exp(slope * score)). That is slope / 2
    at a two-class boundary, but one sigmoid for each class flattens where two scores are high.
    """
    runner_up = np.sort(largest)[-2] if objective == "multiclassova" else 0.0
    tie = 16 * UNIT * (1 + np.exp(min(slope * runner_up, 100.0))) / slope
    if tie > _WIDEST_TIE or (objective == "multiclassova" and slope * largest.max() > 700):
        refuse("This LightGBM model", f"under {objective}, its probabilities may round to a tie")
    return float(tie)


def _sets(text: str) -> Array:
    """Sets of codes are stored as 32-bit words, each set with as many as it needs."""
    words = _numbers(text, "cat_threshold")
    steps = np.diff(_numbers(text, "cat_boundaries"))
    lengths = steps[steps > 0]  # the boundaries start again at 0 in each tree
    packed = np.zeros((len(lengths), lengths.max(initial=1)), "<u4")
    packed[np.arange(packed.shape[1]) < lengths[:, None]] = words
    return packed.view(np.uint8)


def _codings(booster: lightgbm.Booster, inputs: Any) -> dict[int, Coding]:
    """The k-th categorical column of a pandas frame is recoded to the k-th stored list."""
    if not isinstance(inputs, pd.DataFrame):
        return {}
    dtypes = dict(enumerate(inputs.dtypes))
    columns = [j for j, dtype in dtypes.items() if isinstance(dtype, pd.CategoricalDtype)]
    stored = booster.pandas_categorical
    if len(columns) != len(stored or ()):
        raise InputError(
            f"LightGBM was trained on {len(stored or ())} pandas categorical columns, but is "
            f"given {len(columns)}: pass rows with the column types of training."
        )
    return {column: Coding(known) for column, known in zip(columns, stored or (), strict=True)}


def _casts_rows(inputs: Any, threshold: Floats, kinds: str) -> bool:
    """Arrays of these kinds are rounded to float32, which changes no small integer."""
    kind = np.asarray(inputs).dtype.kind if isinstance(inputs, np.ndarray | list) else "f"
    finite = np.abs(threshold[np.abs(threshold) < 1e300])
    return kind in kinds and (kind == "O" or bool((finite >= 2**24).any()))
