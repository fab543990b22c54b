"""From the training options and a table to estimators that are ready to fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from filecmp import cmp
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import unswayed
from unswayed.cli import terminal
from unswayed.cli.exits import UsageError
from unswayed.cli.options import Attacker, Learner, Training
from unswayed.cli.session import threat_of
from unswayed.columns import Schema
from unswayed.files.layout import Layout
from unswayed.files.tables import Request, Rows, read_table
from unswayed.runtime.errors import InputError
from unswayed.threats import Box

_FEW_CLASSES = 10


class Recipe(NamedTuple):
    title: str
    estimator: str
    resists_poison: bool = False


RECIPES: dict[Learner, Recipe] = {
    "forest": Recipe("robust forest", "RobustBaggingClassifier"),
    "agnostic": Recipe("agnostic vote", "AgnosticRobustClassifier"),
    "tree": Recipe("robust tree", "RobustTreeClassifier"),
    "linear": Recipe("robust linear model", "RobustLinearClassifier"),
    "margin": Recipe("stable margin model", "StableMarginClassifier", resists_poison=True),
    "partition": Recipe("partition vote", "PartitionClassifier", resists_poison=True),
    "gibbs": Recipe("Gibbs vote", "GibbsClassifier", resists_poison=True),
}


def learner_for(attacker: Attacker, training: Training) -> Learner:
    """The learner that the options name or imply, if it can do what they ask."""
    best: Learner = "partition" if training.reference is None else "margin"
    learner = training.learner or ("forest" if attacker.poison is None else best)
    if attacker.poison is not None and not RECIPES[learner].resists_poison:
        able = ", ".join(name for name, recipe in RECIPES.items() if recipe.resists_poison)
        raise UsageError(f"--learner {learner} proves nothing about --poison. These do: {able}.")
    return learner


def check_reference(training: Training, learner: Learner, table: Path | None = None) -> None:
    reference = training.reference
    if reference is None:
        return
    if "reference" not in _estimator(learner).get_params():
        raise UsageError(f"The {learner} learner has no use for --reference.")
    if table and reference.is_file() and table.is_file() and cmp(reference, table, shallow=False):
        raise UsageError(
            "--reference is the training table, which an attacker can change: pass trusted rows "
            "that are kept apart from it, or none."
        )


def _estimator(learner: Learner) -> Any:
    name = RECIPES[learner].estimator
    return getattr(unswayed if hasattr(unswayed, name) else unswayed.oracles, name)()


@dataclass(frozen=True, eq=False)
class Problem:
    """Training rows, with the attacker's powers in absolute numbers.

    `classes` are all the labels there are, or None if the learner must judge that by the rows.
    """

    X: pd.DataFrame
    y: pd.Series
    threat: Box
    budget: int
    reference: pd.DataFrame | None
    seed: int
    classes: list[Any] | None

    @classmethod
    def pose(
        cls,
        rows: Rows,
        attacker: Attacker,
        training: Training,
        layout: Layout,
        classes: Sequence[Any] | None,
    ) -> Problem:
        """Percentages of a range are of the reference's if there is one, and else of the rows'."""
        assert rows.y is not None
        schema, present = Schema.infer(rows.X), labels_of(rows.y)
        if len(present) < 2:
            raise InputError(f"Every row has the label {present[0]!r}: there is nothing to learn.")
        if len(present) > max(_FEW_CLASSES, len(rows) / 4):
            terminal.note(
                f"column {rows.y.name!r} has {len(present):,} different labels in {len(rows):,} "
                "rows, and each is a class of its own. Is it the right --target?"
            )
        reference = None
        if training.reference is not None:
            request = Request(layout, schema=schema, note=terminal.note)
            reference = read_table(training.reference, request).X
        ranges = rows.X if reference is None else reference
        threat = threat_of(attacker, ranges, schema, classes or present)
        budget, pinned = attacker.budget(len(rows)), None if classes is None else list(classes)
        return cls(rows.X, rows.y, threat, budget, reference, training.seed, pinned)

    def estimator(self, learner: Learner) -> Any:
        model = _estimator(learner).set_params(threat=self.threat, random_state=self.seed)
        if RECIPES[learner].resists_poison:  # the reader has settled the columns' kinds
            model.set_params(budget=self.budget, classes=self.classes, fixed_kinds=True)
        if self.reference is not None and "reference" in model.get_params():
            model.set_params(reference=self.reference)
        return model


def labels_of(y: pd.Series | None) -> list[Any]:
    assert y is not None
    return sorted(y.unique().tolist())


def read_like(rows: Rows, path: Path, request: Request) -> Rows:
    """Another table with these rows' columns, kinds and spelling of labels."""
    return read_table(
        path, replace(request, schema=Schema.infer(rows.X), classes=labels_of(rows.y))
    )
