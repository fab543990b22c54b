"""The `demo` and `audit` commands."""

import shlex
import sys
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import unswayed
from unswayed.cli import terminal
from unswayed.cli.audit_view import audit_data, show_audit
from unswayed.cli.exits import Exit
from unswayed.cli.options import Attacker, Learner, Running, Training
from unswayed.cli.session import check_paths, judge, prove, working
from unswayed.cli.training import RECIPES, Problem, check_reference, learner_for, read_like
from unswayed.files.layout import Layout
from unswayed.files.tables import Request, Rows, read_table
from unswayed.report.audit import Audit, run_audit
from unswayed.report.split import count_shared, shuffled, split
from unswayed.report.words import count


def demo(
    report: Path | None, time_limit: float, attacker: Attacker, training: Training, running: Running
) -> Exit:
    from sklearn.datasets import load_breast_cancer

    if not attacker.evades and attacker.poison is None:
        attacker = replace(attacker, epsilon="10%")
    learner = learner_for(attacker, training)
    check_paths([attacker.threat, training.reference], [report], prints=True)
    check_reference(training, learner)
    command = _command(["demo"], time_limit, attacker, training)
    with working(running, "Loading the data") as bar:
        data = load_breast_cancer(as_frame=True)
        rows = Rows(data.data, data.target.map(dict(enumerate(data.target_names.tolist()))), None)
        train, test = _split(rows, training.seed)
        problem = Problem.pose(train, attacker, training, Layout())
        result = _run(bar, problem, test, learner, time_limit, command)
    _show(result, "Wisconsin breast cancer diagnoses", report, running)
    if not running.json:
        example = "unswayed audit TABLE.csv --target COLUMN --epsilon 5%"
        terminal.show("", terminal.text("Now try your own table: ", (example, "bold")))
    return Exit.OK


def audit(
    table: Path,
    target: str,
    test_table: Path | None,
    report: Path | None,
    min_accuracy: float | None,
    time_limit: float,
    attacker: Attacker,
    training: Training,
    layout: Layout,
    running: Running,
) -> Exit:
    attacker.require_some()
    learner = learner_for(attacker, training)
    check_paths([table, test_table, attacker.threat, training.reference], [report], prints=True)
    check_reference(training, learner, table)
    words = ["audit", str(table), *_options({"target": target, "test": test_table})]
    command = _command(words, time_limit, attacker, training, layout)
    with working(running, "Reading the table") as bar:
        request = Request(layout, target, note=terminal.note)
        rows = read_table(table, request)
        if test_table is None:
            train, test = _split(rows, training.seed)
        else:
            parts = rows, read_like(rows, test_table, request)
            train, test = (part.take(shuffled(part.X, part.y, training.seed)) for part in parts)
            if seen := count_shared(test.X, train.X):
                terminal.note(
                    f"{table} also holds {seen:,} of the {count(len(test), 'test row')}. "
                    "A model may remember those, and do worse on new rows."
                )
        problem = Problem.pose(train, attacker, training, layout)
        result = _run(bar, problem, test, learner, time_limit, command)
    _show(result, str(table), report, running)
    return judge(result.proven_accuracy, min_accuracy)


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


def _show(result: Audit, source: str, report: Path | None, running: Running) -> None:
    """The figures come first, so that a full disk or Ctrl-C in the report does not lose them."""
    if running.json:
        terminal.show_json(audit_data(result))
    else:
        show_audit(result, source)
    if report is not None:
        sys.stdout.flush()
        with working(running, "Writing the report"):
            unswayed.report.write_report(result, report)
        terminal.note(f"the report is in {report}.")


def _command(words: list[str], time_limit: float, *groups: Any) -> str:
    """A command line with every option that bears on the result."""
    options = {name: value for group in groups for name, value in asdict(group).items()}
    return shlex.join(["unswayed", *words, *_options({**options, "time_limit": time_limit})])


def _options(options: dict[str, Any]) -> list[str]:
    words = []
    for name, values in options.items():
        flag = "--" + name.replace("_", "-")
        for value in values if isinstance(values, tuple) else [values]:
            if value is True:
                words.append(flag)
            elif value is not None and value is not False:
                words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    return words
