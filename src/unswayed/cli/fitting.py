"""The `fit` command."""

from pathlib import Path

import unswayed
from unswayed.cli import terminal
from unswayed.cli.exits import Exit
from unswayed.cli.options import STANDARD_OUTPUT, Attacker, Running, Training
from unswayed.cli.session import check_paths, working
from unswayed.cli.training import RECIPES, Problem, check_reference, learner_for
from unswayed.cli.wording import attacker_data, attacker_facts
from unswayed.files.layout import Layout
from unswayed.files.tables import Request, read_table
from unswayed.files.tables.request import listing
from unswayed.report.words import count


def fit(
    table: Path,
    target: str,
    output: Path,
    id: str | None,
    attacker: Attacker,
    training: Training,
    layout: Layout,
    running: Running,
) -> Exit:
    learner = learner_for(attacker, training)
    check_paths([table, attacker.threat, training.reference], [output], running.json)
    check_reference(training, learner, table)
    with working(running, "Reading the table") as bar:
        rows = read_table(table, Request(layout, target, id, note=terminal.note))
        problem = Problem.pose(rows, attacker, training, layout)
        bar.stage(f"Training the {RECIPES[learner].title}")
        model = problem.estimator(learner).fit(problem.X, problem.y)
        unswayed.save(model, output)
    if not attacker.evades and attacker.poison is None:
        terminal.note("with no --epsilon, --threat or --poison, this model resists no attacker.")
    schema, classes = model.schema_, model.classes_.tolist()
    categorical = [column.name for column in schema.columns if column.categories is not None]
    if running.json:
        sizes = {"rows": len(rows), "columns": schema.names, "categorical": categorical}
        attack = attacker_data(problem.threat, problem.budget)
        saved = {"output": str(output), "learner": learner, "seed": problem.seed}
        terminal.show_json({**saved, **sizes, "classes": classes, **attack})
    else:
        kinds = (
            f"{len(schema.names) - len(categorical):,} numeric, {len(categorical):,} categorical"
        )
        facts = {
            "Saved": f"{output}: a {RECIPES[learner].title}, from {count(len(rows), 'row')}",
            "Columns": kinds + (f" ({listing(categorical)})" if categorical else ""),
            "Classes": listing(classes),
        }
        facts |= attacker_facts(problem.threat, problem.budget)
        terminal.show(terminal.facts(facts), stderr=output == STANDARD_OUTPUT)
    return Exit.OK
