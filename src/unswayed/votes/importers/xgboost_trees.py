"""XGBoost: left when `float32(x) < threshold`, and sums in float32."""

import json
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from scipy.sparse import issparse

from unswayed.columns import open_frame
from unswayed.runtime.arrays import Array, Floats, Ints
from unswayed.runtime.errors import InputError
from unswayed.votes.forest import Forest
from unswayed.votes.importers import ubjson
from unswayed.votes.importers.copies import (
    Blank,
    Coding,
    Copy,
    behaves_as,
    boosted,
    pack_members,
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

# For two classes: the output above which a booster means class 1.
_CUTS = {"binary:logistic": 0.5, "reg:logistic": 0.5, "binary:hinge": 0.5, "binary:logitraw": 0.0}
_MANY_CLASSES = ("multi:softprob", "multi:softmax")
# A sigmoid or softmax is an exponential, a sum and a quotient, each good to 2 units in the last
# place. So margins that are this far apart keep their order.
_LAST_STEPS = 16 * UNIT_32
_WHOLE_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"), start=9))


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
    def load(cls, content: bytes) -> "Classifier":
        """A file that an estimator saved stops where that estimator does; any other does not."""
        booster = xgboost.Booster(model_file=bytearray(content))
        n_rounds = _best_rounds(booster) if booster.attr("scikit_learn") else 0
        return cls(booster, n_rounds, saved_by=ubjson.version_of(content))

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
        if self.saved_by and self.saved_by < (3, 1):
            refuse(
                "This XGBoost file",
                "it has categorical columns, but before version 3.1 XGBoost did not store which "
                "category has which code. Load it as an xgboost.Booster and pass pandas "
                "categoricals with exactly the categories of training, or train it again",
            )
        stored = _stored_categories(_trees_of(_dump(self.booster)[0]))
        return {column: _decoded(values, None) for column, values in stored.items()}

    def predict(self, X: Any) -> Ints:
        rows = xgboost.DMatrix(X, missing=self.missing, enable_categorical=True)
        output = self.booster.predict(
            rows,
            iteration_range=(0, self.n_rounds),
            validate_features=rows.feature_names is not None,
        )
        objective = self._settings["objective"]["name"]
        if objective in _CUTS:
            cut = self.raw_cut if objective == "binary:logitraw" else _CUTS[objective]
            return (output.astype(np.float64) > cut).astype(np.int64)
        return output.argmax(axis=1) if output.ndim == 2 else output.astype(np.int64)


def copy_model(model: Any, inputs: Any) -> Copy | None:
    """The copy of a classifier that is given `inputs`, or None for another kind of model."""
    if isinstance(model, Classifier):
        return _copy(model.booster, model.n_rounds, inputs, model.missing, model.raw_cut)
    if not behaves_as(model, xgboost.XGBClassifier):
        return None
    booster = model.get_booster()
    if model.n_classes_ == 2 and model.objective == "multi:softprob":
        refuse(model, "with two classes and multi:softprob, its predict gives no labels")
    missing = np.nan if model.missing is None else model.missing
    return _copy(booster, _best_rounds(booster), inputs, missing, 0.5)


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
    header, trees = ubjson.split_dump(dump)
    return header["learner"], trees


def _trees_of(learner: dict[str, Any]) -> dict[str, Any]:
    """What the dump says about the trees as a whole."""
    ensemble = learner["gradient_booster"]
    return ensemble.get("gbtree", ensemble)["model"]


def _copy(
    booster: xgboost.Booster, n_rounds: int, inputs: Any, missing: float, raw_cut: float
) -> Copy:
    """`raw_cut` is the margin above which binary:logitraw is read as class 1."""
    learner, trees = _dump(booster)
    n_scores, ensemble = _count_scores(learner), _trees_of(learner)
    if ubjson.has_vector_leaves(trees):
        refuse("This XGBoost model", "multi_strategy='multi_output_tree' is not supported")
    rounds = ensemble["iteration_indptr"]
    n_trees = rounds[min(n_rounds, len(rounds) - 1) or -1]
    tree_class = np.array(ensemble["tree_info"][:n_trees])
    names = "default_left", "left_children", "right_children", "split_conditions", "split_indices"
    sizes, (missing_left, left, right, number, feature) = ubjson.tree_arrays(trees, n_trees, *names)
    require_trees(sizes, left, right, feature, booster.num_features())
    nodes = {"left": left, "right": right, "missing_left": missing_left != 0}
    if ubjson.has_sets(trees):
        nodes.update(_sets(trees, sizes, **nodes))
    leaves = np.where(left < 0, number, 0).astype(np.float64)
    weights = learner["gradient_booster"].get("weight_drop")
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
    if learner["objective"]["name"] == "binary:logitraw":
        base = base - raw_cut
    base = np.append(np.zeros(len(forest.base) - n_scores), base)
    forest = replace(forest, base=base, rounding=rounding, exact_on_grid=False)
    codings = _codings(_stored_categories(ensemble), inputs)
    if codings and tuple(map(int, xgboost.__version__.split(".")[:2])) < (3, 2):
        refuse("This XGBoost model", "before version 3.2, XGBoost reads categories another way")
    if any(0 <= missing < len(coding.categories) for coding in codings.values()):
        refuse("This XGBoost model", f"missing={missing} is also the code of a category")
    return Copy(
        forest,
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


def _stored_categories(ensemble: dict[str, Any]) -> dict[int, list[bytes] | Array]:
    """Whole numbers, or text as bytes. XGBoost has stored them since version 3.1."""
    stored: dict[int, list[bytes] | Array] = {}
    for column, entry in enumerate(ensemble.get("cats", {}).get("enc", ())):
        if len(entry.get("offsets", ())):
            stored[column] = _cut(entry["values"].tobytes(), entry["offsets"])
        elif len(entry["values"]):
            stored[column] = np.asarray(entry["values"]).astype(_WHOLE_TYPES[entry["type"]])
    return stored


def _cut(text: bytes, offsets: Ints) -> list[bytes]:
    return [text[start:end] for start, end in pairwise(offsets)]


def _decoded(stored: list[bytes] | Array, given: list[Any] | None) -> pd.Index:
    """The stored categories as values.

    XGBoost cuts a pandas column's UTF-8 bytes at the offsets of its characters, which garbles
    other text than ASCII. Such a column works only with exactly the categories of training.
    """
    if isinstance(stored, np.ndarray):
        return pd.Index(stored)
    names = [str(value) for value in given or ()]
    if all(text.isascii() for text in (*stored, *names)):
        return pd.Index([text.decode() for text in stored])
    garbled = _cut("".join(names).encode(), np.cumsum([0, *map(len, names)]))
    if garbled != stored or len(set(stored)) < len(stored):
        refuse(
            "This XGBoost model",
            "XGBoost garbles categories that are not ASCII, unless they come in a pandas column "
            "with exactly the categories of training",
        )
    return pd.Index(names)


def _codings(stored: dict[int, list[bytes] | Array], inputs: Any) -> dict[int, Coding]:
    """Frames are recoded to the stored categories; an array holds the codes themselves."""
    if issparse(inputs) or isinstance(inputs, np.ndarray | list):
        return {}
    codings = {}
    for column, kind in enumerate(open_frame(inputs).kinds):
        if kind != "category":
            continue
        dtype = inputs.dtypes.iloc[column] if isinstance(inputs, pd.DataFrame) else None
        given = dtype.categories.tolist() if isinstance(dtype, pd.CategoricalDtype) else None
        if column in stored:
            known = _decoded(stored[column], given).tolist()
            ranked = sorted((value, code) for code, value in enumerate(known))
            codings[column] = Coding(known, partial(_next_known, ranked))
        elif given is not None:
            codings[column] = Coding(given)
        else:
            refuse("This XGBoost model", "it stores no categories, so it needs pandas categoricals")
    return codings


def _next_known(ranked: list[tuple[Any, int]], value: Any) -> float:
    """XGBoost reads a new category as the next known one in sorted order, or raises an error."""
    alike = isinstance(value, str) == isinstance(ranked[0][0], str)
    place = bisect_left(ranked, (value, 0)) if alike else len(ranked)
    if place == len(ranked):
        raise InputError(f"XGBoost rejects the category {value!r}, which it was not trained on.")
    return ranked[place][1]
