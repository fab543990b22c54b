"""XGBoost: left when `float32(x) < threshold`, and sums in float32."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from scipy.sparse import issparse

from unswayed.runtime.arrays import Array, Floats, Ints
from unswayed.runtime.errors import InputError
from unswayed.votes.forest import Forest
from unswayed.votes.importers import fields, ubjson, xgboost_fields
from unswayed.votes.importers.copies import (
    Blank,
    Copy,
    behaves_as,
    boosted,
    pack_members,
    reason_of,
    refuse,
    require_trees,
    tidy,
)
from unswayed.votes.importers.rounding import (
    UNIT_32,
    last_at_most,
    last_below,
    reach,
    sum_error,
    worst_pair,
)
from unswayed.votes.importers.xgboost_categories import (
    decoded,
    frame_codings,
    stored_categories,
)

# For two classes: the output above which a booster means class 1.
_CUTS = {"binary:logistic": 0.5, "reg:logistic": 0.5, "binary:hinge": 0.5, "binary:logitraw": 0.0}
_MANY_CLASSES = ("multi:softprob", "multi:softmax")
# A sigmoid or softmax is an exponential, a sum and a quotient, each good to 2 units in the last
# place. So margins that are this far apart keep their order.
_LAST_STEPS = 16 * UNIT_32


@dataclass(frozen=True, eq=False)
class Classifier:
    """A raw booster that predicts labels, from its first `n_rounds` rounds (0 is all).

    missing
        The number that stands for missing, besides NaN. No file stores it.
    raw_cut
        The margin above which binary:logitraw means class 1.
    saved_by
        The version of XGBoost that wrote the file, if it came from one.
    """

    booster: xgboost.Booster
    n_rounds: int = 0
    missing: float = np.nan
    raw_cut: float = 0.0
    saved_by: tuple[int, ...] | None = None

    @classmethod
    def load(cls, content: bytes) -> Classifier:
        """A file that an estimator saved stops where that estimator does; any other does not."""
        saved = ubjson.parse(content)
        try:
            booster = xgboost.Booster(model_file=bytearray(content))
        except xgboost.core.XGBoostError:
            if tuple(saved["version"][:2]) > fields.minor(xgboost.__version__):
                _ask_for_version(saved, "its layout")
            raise
        n_rounds = _best_rounds(booster) if booster.attr("scikit_learn") else 0
        _require_read_whole(booster, saved)
        return cls(booster, n_rounds, saved_by=tuple(map(int, saved["version"])))

    @property
    def _settings(self) -> dict[str, Any]:
        return json.loads(self.booster.save_config())["learner"]

    @property
    def classes_(self) -> Ints:
        return np.arange(max(2, _count_scores(self._settings)))

    @property
    def n_features_in_(self) -> int:
        return self.booster.num_features()

    @property
    def feature_names_in_(self) -> list[str] | None:
        return None if self.booster.feature_names is None else list(self.booster.feature_names)

    def categories(self) -> dict[int, pd.Index]:
        """The categories that the model stores, by column.

        Whole numbers have the type of training, which XGBoost demands of a frame's categories.
        """
        if "c" not in (self.booster.feature_types or ()):
            return {}
        stored = stored_categories(_trees_of(_dump(self.booster)[0]["learner"]))
        return {column: decoded(values, None) for column, values in stored.items()}

    def output(self, X: Any, output_margin: bool = False) -> Floats:
        try:
            rows = xgboost.DMatrix(X, missing=self.missing, enable_categorical=True)
            return self.booster.predict(
                rows,
                output_margin=output_margin,
                iteration_range=(0, self.n_rounds),
                validate_features=rows.feature_names is not None,
            )
        except xgboost.core.XGBoostError as error:
            raise InputError(f"XGBoost rejects these rows: {reason_of(error)}.") from None

    def predict(self, X: Any) -> Ints:
        output = self.output(X)
        objective = self._settings["objective"]["name"]
        if objective in _CUTS:
            cut = self.raw_cut if objective == "binary:logitraw" else _CUTS[objective]
            return (output.astype(np.float64) > cut).astype(np.int64)
        return output.argmax(axis=1) if output.ndim == 2 else output.astype(np.int64)


def copy_model(model: Any, inputs: Any) -> Copy | None:
    """The copy of a classifier that is given `inputs`, or None for another kind of model."""
    fields.require_version("xgboost", xgboost.__version__)
    if isinstance(model, Classifier):
        return _copy(model, partial(model.output, output_margin=True), inputs)
    if not behaves_as(model, xgboost.XGBClassifier):
        return None
    fields.require_known(type(model).__name__, vars(model), xgboost_fields.ESTIMATOR)
    booster = model.get_booster()
    if model.n_classes_ == 2 and model.objective == "multi:softprob":
        refuse(model, "with two classes and multi:softprob, its predict gives no labels")
    missing = np.nan if model.missing is None else model.missing
    settings = Classifier(booster, _best_rounds(booster), missing, raw_cut=0.5)
    return _copy(settings, partial(model.predict, output_margin=True), inputs)


def _require_read_whole(booster: xgboost.Booster, saved: dict[str, Any]) -> None:
    """XGBoost skips what it does not know in a file, and then predicts as another model would."""
    learner = saved["learner"]
    if (
        learner["objective"]["name"] not in (*_CUTS, *_MANY_CLASSES)
        or learner["gradient_booster"]["name"] == "gblinear"
        or any(int(t["tree_param"]["size_leaf_vector"]) > 1 for t in _trees_of(learner)["trees"])
    ):
        return  # these have keys of their own, and are refused when they are copied
    xgboost_fields.require_known_file(saved)
    if _tree_weights(learner) is not None and _tree_weights(_dump(booster)[0]["learner"]) is None:
        _ask_for_version(saved, "the weights of its trees (weight_drop)")


def _ask_for_version(saved: dict[str, Any], unread: str) -> None:
    version = ".".join(map(str, saved["version"]))
    refuse(
        "This XGBoost file",
        f"XGBoost {xgboost.__version__} does not read {unread}. "
        f"Install version {version}, which saved it",
    )


def _best_rounds(booster: xgboost.Booster) -> int:
    return int(booster.attr("best_iteration") or -1) + 1


def _count_scores(learner: dict[str, Any]) -> int:
    objective, sizes = learner["objective"]["name"], learner["learner_model_param"]
    if objective not in (*_CUTS, *_MANY_CLASSES):
        refuse("This XGBoost model", f"its objective, {objective}, gives no classes")
    if int(sizes["num_target"]) > 1:
        refuse("This XGBoost model", "it has more than one target")
    return max(1, int(sizes["num_class"]))


def _dump(booster: xgboost.Booster) -> tuple[dict[str, Any], bytes]:
    dump = bytes(booster.save_raw("ubj"))
    if b"\x10size_leaf_vectorS" not in dump:
        refuse("This XGBoost model", "it has no trees (gblinear is not supported)")
    return ubjson.split_dump(dump)


def _trees_of(learner: dict[str, Any]) -> dict[str, Any]:
    """What the dump says about the trees as a whole."""
    ensemble = learner["gradient_booster"]
    return (ensemble["gbtree"] if ensemble["name"] == "dart" else ensemble)["model"]


def _tree_weights(learner: dict[str, Any]) -> Floats | None:
    """What dropout left of each tree. Since version 3.4 that stands beside the trees."""
    ensemble = learner["gradient_booster"]
    for holder in ensemble, _trees_of(learner):
        if "weight_drop" in holder and len(holder["weight_drop"]):
            return np.asarray(holder["weight_drop"], np.float64)
    if ensemble["name"] == "dart":
        refuse("This XGBoost model", "it is a dart model, but lacks the field 'weight_drop'")
    return None


def _copy(model: Classifier, margins: Callable[[Any], Floats], inputs: Any) -> Copy:
    """`margins` asks the model as the user holds it."""
    booster, n_rounds, missing = model.booster, model.n_rounds, model.missing
    header, trees = _dump(booster)
    learner = header["learner"]
    n_scores = _count_scores(learner)
    if ubjson.has_vector_leaves(trees):
        refuse("This XGBoost model", "multi_strategy='multi_output_tree' is not supported")
    xgboost_fields.require_known_dump(header, ubjson.first_tree(trees))
    ensemble = _trees_of(learner)
    rounds = ensemble["iteration_indptr"]
    n_trees = rounds[min(n_rounds, len(rounds) - 1) or -1]
    tree_class = np.array(ensemble["tree_info"][:n_trees])
    names = "default_left", "left_children", "right_children", "split_conditions", "split_indices"
    sizes, arrays = ubjson.tree_arrays(trees, n_trees, *names, "split_type")
    missing_left, left, right, number, feature, kind = arrays
    if kind.max() > 1:
        refuse("This XGBoost model", f"it has splits of an unknown split_type, {kind.max()}")
    require_trees(sizes, left, right, feature, booster.num_features())
    nodes = {"left": left, "right": right, "missing_left": missing_left != 0}
    if ubjson.has_sets(trees):
        nodes.update(_sets(trees, sizes, **nodes))
    leaves = np.where(left < 0, number, 0).astype(np.float64)
    weights = _tree_weights(learner)
    value = leaves if weights is None else leaves * np.repeat(weights[:n_trees], sizes)
    threshold = last_below(number)
    zeros = np.zeros(n_scores)
    forest = tidy(
        boosted(
            sizes, **nodes, value=value, tree_class=tree_class, base=zeros,
            feature=feature, threshold=threshold,
        )
    )  # fmt: skip
    base = _intercept(booster, forest, rounds[1])[-n_scores:]
    largest = reach(sizes, value, tree_class, base)
    steps = np.bincount(np.append(tree_class, tree_class[: rounds[1]]), minlength=n_scores)
    if weights is not None:  # dart adds the base to each leaf, takes it off, scales, and sums
        steps, largest = 4 * steps, reach(sizes, leaves * max(1, *weights), tree_class, base)
    rounding = worst_pair(sum_error(steps + 1, largest * (1 + 2**-10), np.float32)) + _LAST_STEPS
    cut = model.raw_cut if learner["objective"]["name"] == "binary:logitraw" else 0.0
    base = np.append(np.zeros(len(forest.base) - n_scores), base - cut)
    forest = replace(forest, base=base, rounding=rounding, exact_on_grid=False)
    codings = frame_codings(stored_categories(ensemble), inputs)
    if codings and fields.minor(xgboost.__version__) < (3, 2):
        refuse("This XGBoost model", "before version 3.2, XGBoost reads categories another way")
    if any(0 <= missing < len(coding.categories) for coding in codings.values()):
        refuse("This XGBoost model", f"missing={missing} is also the code of a category")
    return Copy(
        forest,
        lambda rows: margins(rows).astype(np.float64) - cut,
        codings,
        takes_unseen=False,
        blank=_blank(forest, inputs, missing),
        declared=[place for place, kind in enumerate(booster.feature_types or ()) if kind == "c"],
        repeatable=True,
    )


def _sets(
    trees: bytes, sizes: Ints, left: Ints, right: Ints, missing_left: Array
) -> dict[str, Array]:
    """XGBoost sends a set to the right, so the children of these splits change sides."""
    _, (codes,) = ubjson.tree_arrays(trees, len(sizes), "categories")
    counts, (nodes, lengths) = ubjson.tree_arrays(
        trees, len(sizes), "categories_nodes", "categories_sizes"
    )
    category_set, sets = np.full(len(left), -1, np.int32), np.arange(len(nodes))
    category_set[nodes + np.repeat(np.cumsum(sizes) - sizes, counts)] = sets
    category_set[left < 0] = -1
    by_set = category_set >= 0
    return {
        "left": np.where(by_set, right, left),
        "right": np.where(by_set, left, right),
        "missing_left": missing_left ^ by_set,
        "category_set": category_set,
        "category_sets": pack_members(len(sets), np.repeat(sets, lengths), codes),
    }


def _intercept(booster: xgboost.Booster, forest: Forest, n_first: int) -> Floats:
    """The library's own margin after one round, for a row of NaN, less that round's leaves.

    How `base_score` becomes a margin varies with objective and version, so it is measured.
    The measurement is off by one round's additions, which the caller counts twice.
    """
    margin = booster.inplace_predict(
        np.full((1, booster.num_features()), np.nan),
        iteration_range=(0, 1),
        predict_type="margin",
        validate_features=False,
    )
    nodes = forest.roots[:n_first]
    while (split := forest.feature[nodes] >= 0).any():
        child = np.where(forest.missing_left[nodes], forest.left[nodes], forest.right[nodes])
        nodes = np.where(split, child, nodes)
    return np.ravel(margin) - forest.values[forest.left[nodes]].sum(axis=0)


def _blank(forest: Forest, inputs: Any, missing: float) -> Blank | None:
    everywhere = np.ones(len(forest.feature), bool)
    if issparse(inputs) and missing != 0:  # a zero that is not stored is missing
        if not np.isnan(missing):
            refuse("This XGBoost model", f"it is given sparse rows and missing={missing}")
        return Blank(0.0, 0.0, everywhere, unstored=True)
    if np.isnan(missing):
        return None
    marker = np.array([missing], np.float32)
    low = np.nextafter(last_below(marker)[0], np.inf)
    return Blank(low, last_at_most(marker.astype(np.float64))[0], everywhere)
