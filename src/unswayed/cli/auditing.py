"""The `demo` and `audit` commands."""

import sys
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

lazy from sklearn.datasets import load_breast_cancer

import unswayed
from unswayed.cli import terminal
from unswayed.cli.audit_view import audit_data, show_audit
from unswayed.cli.exits import Exit
from unswayed.cli.options import Attacker, Learner, Running, Training
from unswayed.cli.pinning import FitCommand, Pins, command_line, options_of, save_spec
from unswayed.cli.session import check_paths, judge, prove, working
from unswayed.cli.terminal import note
from unswayed.cli.training import (
    RECIPES,
    Problem,
    check_reference,
    labels_of,
    learner_for,
    read_like,
)
from unswayed.files.layout import Layout
from unswayed.files.tables import Request, Rows, read_table
from unswayed.report.audit import Audit, run_audit
from unswayed.report.split import count_shared, shuffled, split
from unswayed.report.words import count


def demo(
    report: Path | None, time_limit: float, attacker: Attacker, training: Training, running: Running
) -> Exit:
    if not attacker.evades and attacker.poison is None:
        attacker = replace(attacker, epsilon="10%")
    learner = learner_for(attacker, training)
    check_paths([attacker.threat, training.reference], [report], prints=True)
    check_reference(training, learner)
    command = command_line(["demo"], {**options_of(attacker, training), "time_limit": time_limit})
    with working(running, "Loading the data") as bar:
        data = load_breast_cancer(as_frame=True)
        rows = Rows(data.data, data.target.map(dict(enumerate(data.target_names.tolist()))), None)
        train, test = _split(rows, training.seed)
        problem = Problem.pose(train, attacker, training, Layout(), labels_of(rows.y))
        result = _run(bar, problem, test, learner, time_limit, command)
    _show(result, "Wisconsin breast cancer diagnoses", report, running)
    if not running.json:
        example = "unswayed audit TABLE.csv --target COLUMN --epsilon 5%"
        terminal.show("", terminal.text("Now try your own table: ", (example, "bold")))
    return Exit.OK


class Files(NamedTuple):
    table: Path
    test: Path | None
    report: Path | None
    new_spec: Path | None


def audit(
    files: Files,
    pins: Pins,
    min_accuracy: float | None,
    time_limit: float,
    given: Attacker,
    training: Training,
    layout: Layout,
    running: Running,
) -> Exit:
    attacker, request = pins.apply(given, layout)
    attacker.require_some()
    learner = learner_for(attacker, training)
    inputs = [files.table, files.test, attacker.threat, pins.spec, training.reference]
    check_paths(inputs, [files.report, files.new_spec], prints=True)
    check_reference(training, learner, files.table)
    options = {**options_of(pins), "test": files.test, **options_of(given, training, layout)}
    command = command_line(["audit", str(files.table)], {**options, "time_limit": time_limit})
    with working(running, "Reading the table") as bar:
        rows = read_table(files.table, request)
        if files.test is None:
            train, test = _split(rows, training.seed)
        else:
            parts = rows, read_like(rows, files.test, Request(layout, request.target, note=note))
            train, test = (part.take(shuffled(part.X, part.y, training.seed)) for part in parts)
            if seen := count_shared(test.X, train.X):
                note(
                    f"{files.table} also holds {seen:,} of the {count(len(test), 'test row')}. "
                    "A model may remember those, and do worse on new rows."
                )
        problem = Problem.pose(
            train, attacker, training, layout, request.classes or labels_of(rows.y)
        )
        result = _run(bar, problem, test, learner, time_limit, command)
    fit = None
    if RECIPES[learner].resists_poison:
        fit = _fit_command(files, pins, problem, given, training, layout)
    if files.new_spec is not None:
        save_spec(files.new_spec, rows, request, problem, attacker.poison is not None)
        note(f"the spec is in {files.new_spec}. Check it before you fit with it.")
    _show(result, str(files.table), files.report, running, fit)
    return judge(result.proven_accuracy, min_accuracy)


def _fit_command(
    files: Files,
    pins: Pins,
    problem: Problem,
    attacker: Attacker,
    training: Training,
    layout: Layout,
) -> FitCommand:
    """The command that trains what was measured."""
    options = {**options_of(training, layout), "output": "model.npz"}
    if spec := files.new_spec or pins.spec:
        options = {"spec": spec, **options, "categorical": ()}
    else:
        options = {**options_of(pins), **options}
    if files.new_spec is not None:
        return FitCommand(command_line(["fit", str(files.table)], options))
    return FitCommand.absolute(files.table, options, problem, attacker, training)


def _split(rows: Rows, seed: int) -> tuple[Rows, Rows]:
    train, test = split(rows.X, rows.y, seed)
    return rows.take(train), rows.take(test)


def _run(
    bar: terminal.Bar,
    problem: Problem,
    test: Rows,
    learner: Learner,
    time_limit: float,
    command: str,
) -> Audit:
    evades = problem.threat != unswayed.Box()
    learners: list[Learner] = ["forest", learner] if evades else [learner]
    return run_audit(
        *(problem.X, problem.y, test.X, test.y),
        threat=problem.threat,
        budget=problem.budget,
        models={RECIPES[name].title: problem.estimator(name) for name in learners},
        seed=problem.seed,
        time_limit=time_limit,
        command=command,
        announce=bar.stage,
        prove=partial(prove, bar),
    )


def _show(
    result: Audit, source: str, report: Path | None, running: Running, fit: FitCommand | None = None
) -> None:
    """The figures come first, so that a full disk or Ctrl-C in the report does not lose them."""
    if running.json:
        terminal.show_json({**audit_data(result), "fit": fit and asdict(fit)})
    else:
        show_audit(result, source)
        if fit is not None:
            terminal.show("", terminal.text((f"Training the {result.defended.name}", "bold")))
            print(fit.in_words())
    if report is not None:
        sys.stdout.flush()
        with working(running, "Writing the report"):
            unswayed.report.write_report(result, report)
        note(f"the report is in {report}.")
