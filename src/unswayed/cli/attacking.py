"""The `attack` command."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

import unswayed
from unswayed.attacks import Poisoning, smallest_poisoning
from unswayed.cli import terminal
from unswayed.cli.exits import Exit, UsageError
from unswayed.cli.options import STANDARD_OUTPUT, Attacker, Kind, Running, Training
from unswayed.cli.session import check_paths, working
from unswayed.cli.terminal import text
from unswayed.cli.training import Problem, check_reference, labels_of
from unswayed.cli.wording import attacker_data, attacker_facts, beside, records
from unswayed.columns import Schema, canonical
from unswayed.files.layout import Layout
from unswayed.files.tables import Request, Rows, csv_bytes, read_table, write_csv
from unswayed.report.words import count
from unswayed.threats import Box


class Files(NamedTuple):
    table: Path
    test: Path | None
    model: Path | None
    output: Path | None


def attack(
    files: Files,
    target: str,
    line: int,
    kinds: tuple[Kind, ...],
    attacker: Attacker,
    training: Training,
    layout: Layout,
    running: Running,
) -> Exit:
    learner = training.learner or "forest"
    if files.model is not None and training != Training():
        raise UsageError("--model already says how to train: leave out the training options.")
    inputs = [files.table, files.test, files.model, attacker.threat, training.reference]
    check_paths(inputs, [files.output], running.json)
    check_reference(training, learner, files.table)
    saved = None if files.model is None else unswayed.load(files.model)
    with working(running, "Reading the table") as bar:
        request = Request(layout, target, note=terminal.note)
        if saved is not None:
            request = replace(request, schema=saved.schema_, classes=saved.classes_.tolist())
        rows, row = _choose_row(files, line, request)
        spending = replace(attacker, poison=attacker.poison or "10%")
        problem = Problem.pose(rows, spending, training, layout, labels_of(rows.y))
        threat = problem.threat if saved is None or attacker.evades else saved.threat_
        if "trigger" in kinds and threat == Box():
            raise UsageError("--kind trigger changes the row: say how, with --epsilon or --threat.")
        model = problem.estimator(learner) if saved is None else clone(saved)
        if saved is not None and hasattr(saved, "seed_"):
            model.set_params(random_state=saved.seed_)
        radius = None
        if hasattr(model, "budget"):
            bar.stage("Training and proving")
            proof = unswayed.certify(model.fit(problem.X, problem.y), row, threat=threat)
            radius = canonical(proof.poison_radius[0])
        bar.stage("Poisoning and retraining")
        trigger = None if threat == Box() else threat
        found = smallest_poisoning(
            model, problem.X, problem.y, row, problem.budget, kinds=kinds or None, threat=trigger
        )
    edits = _edits(found, rows)
    if found.succeeded and files.output is not None:
        write_csv(edits, files.output)
    if running.json:
        outcome = {"row": line, "before": found.before, "after": found.after, "kind": found.kind}
        costs = {"cost": found.cost if found.succeeded else None, "poison_radius": radius}
        given = attacker_data(threat, problem.budget)
        terminal.show_json({**given, **outcome, **costs, "edits": records(edits)})
    else:
        facts = terminal.facts(attacker_facts(threat, problem.budget))
        story = _story(found, f"{row.index.name} {line}", radius)
        terminal.show(facts, "", *story, stderr=files.output in (None, STANDARD_OUTPUT))
        if found.succeeded and files.output is None:
            terminal.show_data(csv_bytes(edits))
    return Exit.OK if found.succeeded else Exit.NOT_MET


def _choose_row(files: Files, line: int, request: Request) -> tuple[Rows, pd.DataFrame]:
    """The training rows, and the row to attack."""
    rows = read_table(files.table, request)
    X = rows.X
    if files.test is not None:
        X = read_table(files.test, replace(request, target=None, schema=Schema.infer(X))).X
    if line not in X.index:
        raise UsageError(
            f"--row is {line}, but {files.test or files.table} has no data there: its data runs "
            f"from {X.index.name} {X.index[0]} to {X.index[-1]}."
        )
    return rows if files.test else rows.take(np.flatnonzero(X.index != line)), X.loc[[line]]


def _edits(found: Poisoning, rows: Rows) -> pd.DataFrame:
    """The rows to delete, the rows to insert and, for a trigger, the row to send."""
    assert rows.y is not None
    deleted, sent = rows.take(found.deleted), found.target.head(int(found.kind == "trigger"))
    parts = {"delete": deleted.X, "insert": found.rows, "send": sent}
    actions = [action for action, part in parts.items() for _ in range(len(part))]
    frame = pd.concat([part.astype(object) for part in parts.values()], ignore_index=True)
    labels = [*rows.y.iloc[found.deleted], *found.labels.tolist(), *[None] * len(sent)]
    frame[rows.y.name] = pd.Series(labels, dtype=object)
    lines = [*deleted.X.index, *[None] * (len(frame) - len(deleted))]
    frame = beside(pd.Series(lines, dtype=object, name=rows.X.index.name), frame)
    return beside(pd.Series(actions, dtype=object, name="edit"), frame)


def _story(found: Poisoning, where: str, radius: Any) -> list[Any]:
    lines = [
        text(
            f"Trained on the clean table, the model classes {where} as ",
            (found.before, "bold"),
            ".",
        )
    ]
    if found.succeeded:
        steps = {"deleted": len(found.deleted), "inserted": len(found.labels)}
        done = [f"{count(rows, 'row')} {step}" for step, rows in steps.items() if rows]
        done += ["a trigger stamped on the row"] * (found.kind == "trigger")
        lines.append(text(f"With {' and '.join(done)}, it says ", (found.after, "bold red"), "."))
    else:
        lines.append(
            text(f"No attack within the budget was found in {count(found.refits, 'fit')}.")
        )
    if radius is not None and radius > 0:
        lines.append(
            text((f"Proven: no attack of up to {count(radius, 'row')} can work.", "green"))
        )
    return lines
