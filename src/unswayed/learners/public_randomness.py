"""Private to public randomness: exact label probabilities, thresholded at one public r.

A learner that flips secret coins predicts class c with some probability p_c(x). Draw one weight
w_c for each class, once and in public, and predict the class with the greatest w_c p_c(x). With
1 / w_c standard exponential (so ln w_c is a Gumbel) that is class c with probability p_c(x), as
before; with two classes it is class 1 when p_1(x) > r, for a uniform r = w_0 / (w_0 + w_1). An
attacker who sees the weights gains nothing: its best move is still to lower p of the true class.
"""

import secrets
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from unswayed.columns import count_rows
from unswayed.columns.labels import encode_labels
from unswayed.runtime.arrays import Array, Floats
from unswayed.runtime.errors import InputError

_SEEDS = 2**32
_WEIGHT_GRID = 2.0**-30


def is_random(threshold: Any) -> bool:
    """Whether `threshold` is "random" rather than a number; anything else is refused."""
    if isinstance(threshold, str) and threshold == "random":
        return True
    if not (isinstance(threshold, Real) and 0 < float(threshold) < 1):
        raise InputError(
            f"threshold must be 'random' or a number between 0 and 1, not {threshold!r}."
        )
    return False


def draw_seed(random_state: Any, *, fresh: bool) -> int:
    """A seed that owes nothing to any row, and that gives itself back as `random_state`.

    None is a new seed if `fresh`, and otherwise a fixed one.
    """
    if random_state is None:
        return secrets.randbelow(_SEEDS) if fresh else 0
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int(random_state.random() * _SEEDS)
    if not (isinstance(random_state, Integral) and 0 <= int(random_state) < _SEEDS):
        raise InputError(
            "random_state must be None, a generator or a whole number below 2**32, "
            f"not {random_state!r}."
        )
    return int(random_state)


def public_weights(threshold: Any, n_classes: int, seed: int) -> Floats:
    """One positive factor for each class's probability or vote count; all 1 at threshold 0.5.

    Their logarithms are the offsets for log-probabilities. The weights are multiples of 2**-30
    and at most 1, so their products with counts below 2**23 are exact.
    """
    if is_random(threshold):
        weights = 1 / np.random.default_rng([seed, n_classes]).standard_exponential(n_classes)
    elif threshold == 0.5 or n_classes == 1:
        return np.ones(n_classes)
    elif n_classes == 2:
        weights = np.array([threshold, 1 - threshold], np.float64)
    else:
        raise InputError(
            f"threshold={threshold!r} needs two classes, but there are {n_classes}: "
            "use 0.5 or 'random'."
        )
    return np.maximum(np.round(weights / weights.max() / _WEIGHT_GRID), 1) * _WEIGHT_GRID


class PublicRandomnessClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Any learner's label probabilities, turned into predictions by one public draw.

    Parameters
    ----------
    estimator
        Its `predict_proba` must be exact: the chance of each label over all of the learner's
        own randomness. Averaged over seeds, the wrapper then errs under attack exactly as often
        as the learner that keeps its coins secret. Sampled probabilities can be attacked.
        By default a `GibbsClassifier`.
    threshold
        "random", or a fixed r, which makes a deterministic learner with no such guarantee.
    classes
        All the labels there are, so that no row can change the draw by adding or removing one.
    random_state
        None draws a new `seed_`.
    """

    # Defaults for models that were saved without these.
    classes: Any = None
    max_radius_: float = np.inf

    def __init__(
        self,
        estimator: Any = None,
        *,
        threshold: float | str = "random",
        classes: Any = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.classes = classes
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if not hasattr(self._given(), "predict_proba"):
            raise InputError(f"{self.estimator!r} has no predict_proba to threshold.")
        self.seed_ = draw_seed(self.random_state, fresh=is_random(self.threshold))
        learner, declared = clone(self._given()), None
        if self.classes is not None:
            declared = encode_labels(y, count_rows(X), self.classes)[0]
            if "classes" in learner.get_params():
                learner.set_params(classes=self.classes)
        self.estimator_ = learner.fit(X, y)
        self.classes_ = self.estimator_.classes_ if declared is None else declared
        self.public_weights_ = public_weights(self.threshold, len(self.classes_), self.seed_)
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        places = (self.estimator_.classes_[:, None] == self.classes_).argmax(axis=1)
        scores = self.estimator_.predict_proba(X) * self.public_weights_[places]
        return self.classes_[places[scores.argmax(axis=1)]]

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.estimator_.feature_names_in_

    def _given(self) -> Any:
        from unswayed.learners.gibbs import GibbsClassifier  # it builds on this module

        return GibbsClassifier() if self.estimator is None else self.estimator

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._given()).input_tags
        return tags
