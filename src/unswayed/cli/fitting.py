"""The `fit` command."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import unswayed
from unswayed.cli import terminal
from unswayed.cli.exits import Exit, UsageError
from unswayed.cli.options import STANDARD_OUTPUT, Attacker, Running, Training
from unswayed.cli.pinning import FitCommand, Pins, options_of, takes_ranges_from_rows
from unswayed.cli.session import check_paths, working
from unswayed.cli.training import RECIPES, Problem, check_reference, learner_for
from unswayed.cli.wording import attacker_data, attacker_facts
from unswayed.files.layout import Layout
from unswayed.files.tables import Distrust, read_table
from unswayed.files.tables.request import listing
from unswayed.report.words import count

_MOVABLE = "Poison could move a percentage of the training rows, and with it every answer."
_ROOM = 10  # few radii are above this many budgets, so a higher cap is not worth a word


def fit(
    table: Path,
    pins: Pins,
    output: Path,
    id: str | None,
    given: Attacker,
    training: Training,
    layout: Layout,
    running: Running,
) -> Exit:
    attacker, request = pins.apply(given, layout)
    learner = learner_for(attacker, training)
    check_paths([table, attacker.threat, pins.spec, training.reference], [output], running.json)
    check_reference(training, learner, table)
    distrust, relative = None, False
    if RECIPES[learner].resists_poison:
        relative = attacker.budget_is_share or takes_ranges_from_rows(attacker, training)
        distrust = None if relative else Distrust(max(attacker.budget(None), 1))
    with working(running, "Reading the table") as bar:
        rows = read_table(table, replace(request, id=id, distrust=distrust))
        problem = Problem.pose(rows, attacker, training, layout, request.classes)
        if not relative:
            bar.stage(f"Training the {RECIPES[learner].title}")
            model = problem.estimator(learner).fit(problem.X, problem.y)
            cap = {} if distrust is None else _cap_radii(model, distrust)
            unswayed.save(model, output)
    if relative:
        if (
            pins.spec
            and attacker.threat == pins.spec
            and takes_ranges_from_rows(attacker, training)
        ):
            raise UsageError(f"{_MOVABLE} Write absolute numbers in {pins.spec}.")
        options = {**options_of(pins, training, layout), "id": id, "output": output}
        terminal.error(f"{_MOVABLE} Ranges may come from --reference; the rest must be absolute.")
        print(
            FitCommand.absolute(table, options, problem, given, training).in_words(),
            file=sys.stderr,
        )
        return Exit.USAGE
    if not attacker.evades and attacker.poison is None:
        terminal.note("with no --epsilon, --threat or --poison, this model resists no attacker.")
    schema, classes = model.schema_, model.classes_.tolist()
    categorical = [column.name for column in schema.columns if column.categories is not None]
    if running.json:
        sizes = {"rows": len(rows), "columns": schema.names, "categorical": categorical}
        attack = attacker_data(problem.threat, problem.budget)
        saved = {"output": str(output), "learner": learner, "seed": problem.seed}
        most = {"max_radius": distrust and model.max_radius_}
        terminal.show_json({**saved, **sizes, "classes": classes, **attack, **most})
    else:
        kinds = (
            f"{len(schema.names) - len(categorical):,} numeric, {len(categorical):,} categorical"
        )
        facts = {
            "Saved": f"{output}: a {RECIPES[learner].title}, from {count(len(rows), 'row')}",
            "Columns": kinds + (f" ({listing(categorical)})" if categorical else ""),
            "Classes": listing(classes),
        }
        facts |= attacker_facts(problem.threat, problem.budget) | cap
        terminal.show(terminal.facts(facts), stderr=output == STANDARD_OUTPUT)
    return Exit.OK


def _cap_radii(model: Any, distrust: Distrust) -> dict[str, str]:
    """Hold the model's radii to what its table's reading withstands; a fact, if that matters."""
    distrust.cap(model.max_radius_, "the set of labels")
    model.max_radius_ = float(distrust.max_radius)
    if distrust.max_radius >= _ROOM * distrust.budget or not distrust.cause:
        return {}
    reason = f"more edits could change {distrust.cause}, unless a --spec pins it"
    return {"Radii": f"at most {distrust.max_radius:,.0f}: {reason}"}
