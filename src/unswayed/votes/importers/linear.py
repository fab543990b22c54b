"""Linear classifiers, and folding a pipeline's steps into their weights."""

from typing import Any

import numpy as np
from sklearn import linear_model, svm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from unswayed.columns import Column, Schema
from unswayed.runtime.arrays import Floats
from unswayed.votes.halfspaces import LinearScores, term_starts
from unswayed.votes.importers.copies import Copy, behaves_as, dense, refuse
from unswayed.votes.importers.probing import Inputs
from unswayed.votes.importers.rounding import relative_error
from unswayed.votes.importers.steps import Lane

# All of these predict the class with the highest `X @ coef_.T + intercept_`.
_PLAIN = (
    linear_model.LogisticRegression,
    linear_model.LogisticRegressionCV,
    linear_model.RidgeClassifier,
    linear_model.RidgeClassifierCV,
    linear_model.SGDClassifier.__base__,  # of the perceptron and passive-aggressive models too
    svm.LinearSVC,
    LinearDiscriminantAnalysis,
)


def copy_linear(model: Any, inputs: Any) -> Copy | None:
    """The copy of a classifier that is given `inputs`, or None for another kind of model."""
    if behaves_as(model, (svm.SVC, svm.NuSVC)):
        if model.kernel != "linear" or len(model.classes_) > 2:
            refuse(model, "only a linear kernel on two classes is supported")
        # It sums over the support vectors, whose terms may be far larger than the weights.
        sizes = np.abs(dense(model.dual_coef_)) @ np.abs(dense(model.support_vectors_))
        return _copy(model, sizes, 2 * len(model.support_), np.float64)
    if not behaves_as(model, _PLAIN):
        return None
    ridge = isinstance(model, linear_model.RidgeClassifier | linear_model.RidgeClassifierCV)
    if ridge and model._label_binarizer.y_type_.startswith("multilabel"):
        refuse(model, "it has more than one target")
    given = dense(inputs).dtype
    dtype = np.result_type(np.float64 if given.kind == "O" else given, model.coef_.dtype)
    return _copy(model, np.abs(np.atleast_2d(dense(model.coef_))), 0, dtype)


def _copy(model: Any, sizes: Floats, extra_steps: int, dtype: Any) -> Copy:
    """A sum of products is off by at most a relative error times the sum of their sizes."""
    slopes = np.atleast_2d(dense(model.coef_))
    n_scores, n_inputs = slopes.shape
    weights = np.zeros((2 * n_inputs + 1, max(2, n_scores)))
    weights[:-1:2, -n_scores:], weights[-1, -n_scores:] = slopes.T, model.intercept_
    error = 2 * relative_error(n_inputs + extra_steps + 2, dtype)  # two scores
    vote = LinearScores(
        weights,
        rounding=float(error * np.abs(weights[-1]).max()) + float(np.finfo(dtype).tiny),
        rounding_slopes=error * sizes.max(axis=0).astype(np.float64),
        exact_on_grid=bool(dtype == np.float64) and not extra_steps,
    )
    return Copy(vote, model.decision_function, takes_missing=False)


def fold(vote: LinearScores, inputs: Inputs) -> LinearScores:
    """The same scores as a function of the raw columns, with the steps' rounding allowed for.

    Proof. Let an input be a x + b, and B the sum of the sizes of what was added to make b. Every
    value on the way, in units of the input, is at most |a x| + B in size. So the steps' rounding,
    the model's sum and our folding each cost a relative error times that size and the weight.
    Categories and missing go through the real steps, and count with their largest term.
    """
    schema, n_inputs = inputs.row.schema, len(inputs.lanes)
    known = (inputs.codings.get(place) for place in range(n_inputs))
    given = Schema(tuple(Column("", None if c is None else tuple(c.categories)) for c in known))
    starts, given_starts = term_starts(schema), term_starts(given)
    weights = np.zeros((starts[-1] + 1, vote.weights.shape[1]))
    weights[-1] = vote.weights[-1]
    error = 4 * _step_error(inputs)  # the original and our copy, for two scores
    own_slopes = vote.rounding_slopes if len(vote.rounding_slopes) else np.zeros(n_inputs)
    rounding = vote.rounding + error * np.abs(weights[-1]).max() + 1e-30
    slopes = np.zeros(len(schema.columns))
    for place, lane in enumerate(inputs.lanes):
        terms = vote.weights[given_starts[place] : given_starts[place + 1]]
        target = weights[starts[lane.source] : starts[lane.source + 1]]
        doubt = 2 * own_slopes[place] + error * np.abs(terms).max()
        if schema.categorical[lane.source]:
            values, coded = inputs.by_code(place), place in inputs.codings
            codes = np.flatnonzero((values != 0) | coded)  # few, in a one-hot column
            values = values[codes]
            target[codes] += _terms(terms, values, coded)
        else:
            factor, shift, size = _affine(lane, inputs, place)
            values = np.array([inputs.at_missing[place], size])
            at_shift, at_missing = _terms(terms, np.array([shift, values[0]]), False)
            weights[-1] += at_shift
            target += factor * terms[0], at_missing - at_shift
            slopes[lane.source] += doubt * abs(factor)
        rounding += doubt * 3 * np.nanmax(np.abs(np.append(values, 1.0)))
    return LinearScores(weights, float(rounding), slopes, exact_on_grid=False)


def _terms(terms: Floats, values: Floats, coded: bool) -> Floats:
    """What one input adds to each score, for each of these values."""
    missing, values = np.isnan(values)[:, None], np.nan_to_num(values)
    return np.where(
        missing, terms[-1], terms[values.astype(int)] if coded else values[:, None] * terms[0]
    )


def _affine(lane: Lane, inputs: Inputs, place: int) -> tuple[float, float, float]:
    """An input's a, b and B."""
    if inputs.constant[place]:
        return 0.0, inputs.at_zero[place], abs(inputs.at_zero[place])
    factor, shift, size = 1.0, 0.0, 0.0
    for scaling, position in lane.scalings:
        times, plus = scaling.affine[:, position]
        factor, shift, size = factor * times, shift * times + plus, size * times + abs(plus)
    return factor, shift, size


def _step_error(inputs: Inputs) -> float:
    """A scaler rounds at most five times, in the coarsest type that the user's rows bring."""
    depth = max(len(lane.scalings) for lane in inputs.lanes)
    return relative_error(5 * depth + 2, inputs.coarsest_type) + relative_error(
        2 * len(inputs.lanes), np.float64
    )
