"""The model under attack: it is refitted with fixed seeds, so that only the poison differs."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone

from unswayed.columns import Table, count_rows
from unswayed.estimator import VoteClassifier
from unswayed.runtime.arrays import Array, Floats
from unswayed.runtime.errors import InputTypeError


class Victim:
    def __init__(self, model: Any, X: Any, y: Array) -> None:
        if not all(hasattr(model, name) for name in ("get_params", "fit", "predict")):
            raise InputTypeError(
                f"An attack refits the model, so it needs a scikit-learn classifier, not {model!r}."
            )
        self.template, self.refits = _seeded(model), 0
        self.clean = self.refit(X, y)
        self.classes = np.asarray(getattr(self.clean, "classes_", np.unique(y)))

    def refit(self, X: Any, y: Array) -> Any:
        self.refits += 1
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "No poison radius")  # only predictions are read
            return clone(self.template).fit(X, y)

    def scores(self, rows: Any) -> Floats:
        """(rows, classes): the clean model's liking for each class, as finely as it will say."""
        model = self.clean
        if isinstance(model, VoteClassifier):
            return model.vote_.scores(Table.read(rows, model.schema_))
        for method in "decision_function", "predict_proba":
            if hasattr(model, method):
                scores = np.array(getattr(model, method)(rows), float).reshape(count_rows(rows), -1)
                scores = np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
                if scores.shape[1] == len(self.classes):
                    return scores
        return (np.asarray(model.predict(rows))[:, None] == self.classes).astype(float)


def _seeded(model: Any) -> Any:
    """A copy in which each random part has the seed that it drew, or its own, or else 0."""
    parameters, seeds = model.get_params(), {}
    for name, value in parameters.items():
        owner, _, last = name.rpartition("__")
        if last == "random_state":
            own = 0 if value is None else value
            seeds[name] = getattr(parameters[owner] if owner else model, "seed_", own)
    return clone(model).set_params(**seeds)
