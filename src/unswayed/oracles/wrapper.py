"""What the oracles that train another library's estimator share."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state, get_tags

from unswayed.columns import Schema
from unswayed.estimator import VoteClassifier
from unswayed.oracles.members import seeded
from unswayed.oracles.raw_input import schema_or_raw


class WrappingClassifier(VoteClassifier):
    """Predicts through a fitted copy of `estimator`, which may read raw input such as text."""

    estimator: Any
    random_state: Any

    def _default(self) -> Any:
        """The estimator to train when none is given."""
        raise NotImplementedError

    def _given(self) -> Any:
        return self._default() if self.estimator is None else self.estimator

    def _fresh(self) -> Any:
        """An unfitted copy. Its own seeds stand unless we were given one."""
        if self.random_state is None:
            return seeded(self._given(), None)
        return seeded(self._given(), check_random_state(self.random_state).randint(2**31 - 1))

    def _schema(self, X: Any) -> Schema:
        return schema_or_raw(X)

    def __sklearn_tags__(self) -> Any:
        tags, given = super().__sklearn_tags__(), self._given()
        if isinstance(given, BaseEstimator):
            tags.input_tags.allow_nan = get_tags(given).input_tags.allow_nan
        return tags
