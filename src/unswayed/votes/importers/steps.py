"""Following each raw column through a pipeline's steps, to the inputs of the last one."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, issparse
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing  # documented, despite its name

from unswayed.columns import open_frame
from unswayed.runtime.arrays import Array, Floats
from unswayed.votes.importers.copies import behaves_as, dense, refuse, require_known_fields
from unswayed.votes.importers.sklearn_fields import ESTIMATORS

# Each subtracts, multiplies, divides, adds or clips by constants, with positive factors. Rounding
# keeps order, so each is monotone on floats as well.
_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
_ENCODERS = (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder)


@dataclass(frozen=True, eq=False)
class Scaling:
    """A scaler, and the form in which the user's rows reach it, on which its rounding depends."""

    step: Any
    dtype: np.dtype
    sparse: bool

    @cached_property
    def _nameless(self) -> Any:
        step = copy.copy(self.step)
        vars(step).pop("feature_names_in_", None)
        return step

    @cached_property
    def affine(self) -> Floats:
        """(2, columns): the factors and the shifts of the step, were it to compute exactly."""
        step, zeros = self.step, np.zeros(self.step.n_features_in_)
        if vars(step).get("clip"):  # not every scaler has it
            refuse(step, "with clip=True, it is not linear as the model behind it is")
        if isinstance(step, preprocessing.MinMaxScaler):
            return np.array([step.scale_, step.min_], np.float64)
        centre = None
        if isinstance(step, preprocessing.StandardScaler) and step.with_mean:
            centre = step.mean_
        elif isinstance(step, preprocessing.RobustScaler):
            centre = step.center_
        factor = 1 / (zeros + (1 if step.scale_ is None else step.scale_))
        return np.array([factor, zeros if centre is None else -centre * factor])

    def __call__(self, values: Floats, dtype: Any) -> Floats:
        """The step's real `transform`, computed in this type."""
        largest = np.finfo(dtype).max
        values = values.clip(-largest, largest).astype(dtype)
        with np.errstate(over="ignore"):
            scaled = self._nameless.transform(csr_matrix(values) if self.sparse else values)
        return dense(scaled).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Lane:
    """One column between two steps, as a function of one raw column.

    scalings
        The scalers that it has passed, in order, each with the lane's position there.
    categories
        What an encoder knew of the raw column, if it has passed one.
    markers
        The values that imputers have replaced, NaN among them.
    rejects_unseen, rejects_missing
        An encoder is known to raise an error on such a raw value, which spares a trial.
    indicator
        It says only whether the raw value is missing.
    """

    source: int
    scalings: tuple[tuple[Scaling, int], ...] = ()
    categories: Array | None = None
    markers: tuple[Any, ...] = ()
    rejects_unseen: bool = False
    rejects_missing: bool = False
    indicator: bool = False


class Compress:
    """A first step that hands every column on sparse.

    Scalers and LightGBM round sparse rows otherwise than dense ones, and XGBoost routes them
    otherwise. Behind this step, each is copied as it acts on sparse rows.
    """

    def transform(self, rows: Any) -> Any:
        return compressed(rows, 0.0)


def compressed(rows: Any, absent: float) -> Any:
    """Dense rows as a CSR matrix that stores every cell but the `absent` ones."""
    rows = np.asarray(rows)
    stored = ~np.isnan(rows) if np.isnan(absent) else rows != absent
    starts = np.append(0, np.cumsum(stored.sum(axis=1)))
    return csr_matrix((rows[stored], np.nonzero(stored)[1], starts), rows.shape)


def is_identity(step: Any) -> bool:
    if type(step) is preprocessing.FunctionTransformer:
        return step.func is None and vars(step).keys() <= ESTIMATORS["FunctionTransformer"]
    return step is None or (isinstance(step, str) and step == "passthrough")


def follow(step: Any, lanes: list[Lane], rows: Any) -> tuple[list[Lane], Any]:
    """The lanes after a step, and what it makes of some rows."""
    if is_identity(step):
        return lanes, rows
    if isinstance(step, Compress):
        return lanes, step.transform(rows)
    if type(step) is preprocessing.FunctionTransformer:
        require_known_fields(step, type(step))
    if behaves_as(step, FrozenEstimator):
        return follow(step.estimator, lanes, rows)
    if behaves_as(step, Pipeline):
        for _, inner in step.steps:
            lanes, rows = follow(inner, lanes, rows)
        return lanes, rows
    if not behaves_as(
        step, (ColumnTransformer, SelectorMixin, SimpleImputer, *_SCALERS, *_ENCODERS)
    ):
        refuse(
            f"The pipeline step {type(step).__name__}",
            "only per-column scalers, imputers, encoders and column selectors can be mirrored",
        )
    output = step.transform(copy.deepcopy(rows))  # a step may work in place
    if isinstance(step, ColumnTransformer):
        lanes = _side_by_side(step, lanes, rows)
    elif isinstance(step, SelectorMixin):
        lanes = [lanes[place] for place in step.get_support(indices=True)]
    elif isinstance(step, SimpleImputer):
        lanes = _imputed(step, lanes)
    elif isinstance(step, _ENCODERS):
        lanes = _encoded(step, lanes)
    else:
        scaling = Scaling(step, dense(output).dtype, issparse(rows))
        lanes = [
            replace(lane, scalings=(*lane.scalings, (scaling, place)))
            for place, lane in enumerate(lanes)
        ]
    if len(lanes) != output.shape[1]:
        refuse(f"The pipeline step {type(step).__name__}", "its output has unexpected columns")
    return lanes, output


def _side_by_side(step: Any, lanes: list[Lane], rows: Any) -> list[Lane]:
    if step.transformer_weights:
        refuse(step, "transformer_weights is not supported")
    names = getattr(step, "feature_names_in_", None)
    given = None if issparse(rows) or names is None else open_frame(rows).names
    places = {name: place for place, name in enumerate(given or ())}
    trained = pd.DataFrame([range(step.n_features_in_)], columns=names)
    output = []
    for name, inner, columns in step.transformers_:
        if step.output_indices_[name].start == step.output_indices_[name].stop:
            continue
        chosen = np.ravel(_safe_indexing(trained, columns, axis=1)).tolist()
        if places:  # a frame is matched by name
            chosen = [places[name] for name in trained.columns[chosen]]
        part = _safe_indexing(
            np.array(rows, object) if isinstance(rows, list) else rows, chosen, axis=1
        )
        output += follow(inner, [lanes[place] for place in chosen], part)[0]
    return output


def _imputed(step: Any, lanes: list[Lane]) -> list[Lane]:
    if not pd.isna(step.missing_values) and any(lane.scalings for lane in lanes):
        refuse(step, f"it replaces {step.missing_values!r} in columns that are already scaled")
    lanes = [replace(lane, markers=(*lane.markers, step.missing_values)) for lane in lanes]
    flagged = step.indicator_.features_ if step.add_indicator else []
    names = getattr(step, "feature_names_in_", [f"x{place}" for place in range(len(lanes))])
    by_name, output = dict(zip(names, lanes, strict=True)), step.get_feature_names_out()
    kept = [by_name[name] for name in output[: len(output) - len(flagged)]]
    return kept + [replace(lanes[place], indicator=True) for place in flagged]


def _encoded(step: Any, lanes: list[Lane]) -> list[Lane]:
    output = []
    for place, (lane, known) in enumerate(zip(lanes, step.categories_, strict=True)):
        if lane.categories is None and not lane.indicator:
            if lane.scalings:
                refuse(step, "it encodes a column that is already scaled")
            strict = (
                not isinstance(step, preprocessing.TargetEncoder) and step.handle_unknown == "error"
            )
            lane = replace(
                lane,
                categories=known,
                rejects_unseen=strict,
                rejects_missing=strict and not (lane.markers or pd.isna(known).any()),
            )
        output += [lane] * _width(step, place)
    return output


def _width(encoder: Any, place: int) -> int:
    """How many columns an encoder makes of one."""
    if isinstance(encoder, preprocessing.TargetEncoder):
        return len(encoder.encodings_) // encoder.n_features_in_
    if not isinstance(encoder, preprocessing.OneHotEncoder):
        return 1
    width = len(encoder.categories_[place])
    if encoder._infrequent_enabled and (rare := encoder.infrequent_categories_[place]) is not None:
        width -= len(rare) - 1
    return width - (encoder.drop_idx_ is not None and encoder.drop_idx_[place] is not None)
