"""Robust ERM when U(x) is known only through a function that attacks."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.linear_model import Perceptron
from sklearn.pipeline import Pipeline

from unswayed.columns import Table, take_rows
from unswayed.estimator import Sample, check_whole
from unswayed.oracles.members import only_class
from unswayed.oracles.robust_loss import examine
from unswayed.oracles.wrapper import WrappingClassifier
from unswayed.runtime.arrays import Array, Bools
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.threats import NumericThreat, Region, Threat
from unswayed.threats.choices import complete_variant, copy_row, join_rows, split_rows
from unswayed.votes.opaque import Opaque
from unswayed.votes.vote import Vote

_EPOCHS_PER_PASS = 20
_UPDATES_PER_PASS = 100_000  # so a large table, which may never be fitted, gets fewer epochs


class Unstated(NumericThreat):
    """The threat of a model that knows U(x) only through an attack. Nothing can be proven of it."""

    def __init__(self) -> None:
        self._freeze(None)

    def __repr__(self) -> str:
        return "Unstated()"

    def region(self, table: Table, moves: Bools | None = None) -> Region:
        raise InputError(
            "This model knows its threat only through an attack function, and an attack that "
            "finds nothing proves nothing: state the threat, as in threat=Box(0.1)."
        )


class AttackDrivenClassifier(WrappingClassifier):
    """Attacks every row, learns from what the attack finds, and repeats until a pass is clean.

    With a perfect attack and an online learner that makes at most L mistakes, that takes at most
    L + 1 passes. If `max_passes` comes first, the model that lost fewest rows is kept.

    Parameters
    ----------
    estimator
        What to train; by default a perceptron. One without `partial_fit` is refitted each pass.
    attack
        `attack(model, x, label)` returns a point of U(x) that the fitted `model` may get wrong,
        or None. Rows have the form that `Choices` uses. By default the verifier searches `threat`.
    threat
        The default for `certify`, which needs one. Its `movers` say which rows are attacked.
    max_passes
        The most passes of the attack over the rows.
    tolerance
        Also learn from each numeric move stretched by the factor `1 + tolerance`.
    random_state
        Seeds the estimator.

    Attributes
    ----------
    estimator_
        The fitted copy; None if the rows were all of one class.
    n_queries_, n_passes_
        The rows given to the attack in all, and the passes that made.
    converged_
        Whether the last pass found nothing.
    exact_
        Whether that was a proof, which only the verifier can give.
    """

    def __init__(
        self,
        estimator: Any = None,
        attack: Callable[[Any, Any, Any], Any] | None = None,
        *,
        threat: Threat | None = None,
        max_passes: int = 50,
        tolerance: float = 0.0,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.attack = attack
        self.threat = threat
        self.max_passes = max_passes
        self.tolerance = tolerance
        self.random_state = random_state

    def _default(self) -> Any:
        return Perceptron()

    def _threat(self) -> Threat:
        return Unstated() if self.threat is None and self.attack is not None else super()._threat()

    def _learn(self, sample: Sample) -> Vote:
        max_passes = check_whole(self.max_passes, "max_passes", 1)
        if self.attack is not None and not callable(self.attack):
            raise InputTypeError(
                f"attack must be a function of (model, x, label), not {self.attack!r}."
            )
        self.estimator_, self.n_queries_, self.n_passes_ = None, 0, 0
        self.converged_ = self.exact_ = True
        if (constant := only_class(sample)) is not None:
            return constant
        model, source, fewest = self._fresh(), sample.table.source, np.inf
        rows, y = split_rows(source), sample.classes[sample.labels]
        seen, owners = list(rows), list(range(len(rows)))
        random = np.random.default_rng(0)
        self.converged_ = self.exact_ = False
        while self.n_passes_ < max_passes and not self.converged_:
            _train(model, join_rows(seen, source), y[owners], random)
            self.n_passes_ += 1
            if self.attack is None:
                lost, found = self._search(model, sample)
            else:
                lost, found = self._ask(self.attack, model, sample, rows)
            owners += [row for row, _ in found]
            seen += [point for _, point in found]
            if (loss := sample.weights[lost].sum()) <= fewest:
                self.estimator_, fewest, self.converged_ = deepcopy(model), loss, not lost.any()
        return Opaque(self.estimator_, sample.classes)

    def _ask(
        self, attack: Callable[..., Any], model: Any, sample: Sample, rows: list[Any]
    ) -> tuple[Bools, list[tuple[int, Any]]]:
        """The rows lost, and each new point to learn from with its row. Answers are replayed."""
        source, y = sample.table.source, sample.classes[sample.labels]
        lost, found = np.asarray(model.predict(source)) != y, []
        for row in np.flatnonzero(sample.moves).tolist():
            stop_if_cancelled()
            self.n_queries_ += 1
            if (point := attack(model, copy_row(rows[row]), y[row])) is not None:
                found.append((row, complete_variant(point, rows[row], source)))
        if found:
            owners, points = map(list, zip(*found, strict=True))
            worked = np.asarray(model.predict(join_rows(points, source))) != y[owners]
            lost[np.array(owners)[worked]] = True
            found = [found[index] for index in np.flatnonzero(worked)]
        if found and sample.tolerance:
            found += _stretched(found, sample)
        return lost, found

    def _search(self, model: Any, sample: Sample) -> tuple[Bools, list[tuple[int, Any]]]:
        # A linear model's worst point costs no more than any witness, and halves the passes.
        linear = hasattr(model[-1] if isinstance(model, Pipeline) else model, "coef_")
        outcome = examine(Opaque(model, sample.classes), sample, np.inf, minimise=linear)
        right = np.asarray(model.predict(sample.table.source)) == sample.classes[sample.labels]
        undecided = ~outcome.kept & ~outcome.lost
        if undecided.any() and Opaque(model, sample.classes).mirror(sample.table) is None:
            raise InputError(
                f"{type(model).__name__} cannot be searched under a {type(sample.threat).__name__}"
                ": pass an attack function."
            )
        self.n_queries_ += len(sample)
        self.exact_ = bool(outcome.kept.all())
        points = split_rows(outcome.witness)
        attacked = np.flatnonzero(outcome.lost & right).tolist()
        return outcome.lost, [(row, points[row]) for row in attacked]


def _train(model: Any, X: Any, y: Array, random: np.random.Generator) -> None:
    if not hasattr(model, "partial_fit"):
        model.fit(X, y)
        return
    for _ in range(min(_EPOCHS_PER_PASS, 1 + _UPDATES_PER_PASS // len(y))):
        order = random.permutation(len(y))
        model.partial_fit(take_rows(X, order), y[order], classes=np.unique(y))
        if np.array_equal(model.predict(X), y):
            return


def _stretched(found: list[tuple[int, Any]], sample: Sample) -> list[tuple[int, Any]]:
    schema, owners = sample.table.schema, [row for row, _ in found]
    if not schema.columns:
        raise InputError("tolerance stretches moves of numeric columns, but this input has none.")
    moved = Table.read(join_rows([point for _, point in found], sample.table.source), schema)
    further = sample.tolerance * (moved.points - sample.table.points[owners])
    points = moved.points + np.where(
        schema.categorical | sample.table.flags, 0, np.nan_to_num(further)
    )
    return list(zip(owners, split_rows(moved.decode(points)), strict=True))
