"""The `verify` command."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rich.console import RenderableType

import unswayed
from unswayed.certificates import Certificates
from unswayed.cli import terminal
from unswayed.cli.booster_options import Conventions
from unswayed.cli.exits import Exit, UsageError
from unswayed.cli.options import STANDARD_OUTPUT, Attacker, Running
from unswayed.cli.session import check_paths, judge, prove, threat_of, working
from unswayed.cli.terminal import text
from unswayed.cli.wording import attacker_data, attacker_facts, beside, outcomes, verdict_counts
from unswayed.columns import Schema, Table
from unswayed.files.layout import Layout
from unswayed.files.tables import Request, Rows, read_table, write_csv
from unswayed.report.audit import accuracy_of, majority_of
from unswayed.report.witnesses import in_few_digits
from unswayed.report.words import percent
from unswayed.threats import Box, NumericThreat, Threat
lazy from unswayed.cli.booster_tables import open_booster, read_for_booster

_COLUMNS_SHOWN = 5


class Files(NamedTuple):
    model: Path
    table: Path
    output: Path | None
    witnesses: Path | None


@dataclass(frozen=True)
class _Saved:
    """A model from a file. `labels` are the table's words for its classes."""

    model: Any
    schema: Schema
    labels: list[Any]
    threat: Threat | None

    @classmethod
    def open(
        cls, path: Path, classes: str | None, conventions: Conventions, layout: Layout
    ) -> _Saved:
        with path.open("rb") as file:
            ours = file.read(2) == b"PK"
        if ours:
            if classes is not None:
                raise UsageError("--classes is for XGBoost and LightGBM: our models know theirs.")
            if replace(conventions, index_base=None) != Conventions():
                raise UsageError(
                    "Of the options for XGBoost and LightGBM files, our models take only "
                    "--index-base: they know the rest."
                )
            model = unswayed.load(path)
            return cls(model, model.schema_, model.classes_.tolist(), model.threat_)
        booster = open_booster(path, conventions, layout)
        labels = (
            booster.classes_.tolist()
            if classes is None
            else [label.strip() for label in classes.split(",")]
        )
        if not len(labels) == len(set(labels)) == len(booster.classes_):
            raise UsageError(f"--classes must name {len(booster.classes_)} different labels.")
        return cls(booster, booster.schema, labels, None)

    def read(self, path: Path, request: Request, conventions: Conventions) -> tuple[_Saved, Rows]:
        """The table, and the model as it reads that table."""
        if self.threat is not None:
            return self, read_table(path, request)
        booster, rows = read_for_booster(self.model, path, request, conventions)
        return replace(self, model=booster), rows

    def to_model(self, labels: Any) -> Any:
        """The model's own classes for these labels; a label it never gives stays such a one."""
        if self.threat is not None:
            return labels
        return pd.Series(pd.Index(self.labels).get_indexer(labels))

    def to_table(self, classes: Any) -> Any:
        return classes if self.threat is not None else np.array(self.labels)[classes]

    def threats(self, attacker: Attacker, rows: Rows) -> tuple[Box, Box]:
        """The threat in the table's words, and in the model's, whose columns may have no names."""
        own = self.schema.names
        names = own if self.schema.named else [rows.headings[name] for name in own]
        columns = (replace(c, name=n) for c, n in zip(self.schema.columns, names, strict=True))
        schema = replace(self.schema, columns=tuple(columns))
        X = rows.X.set_axis(names, axis=1)
        if self.threat is None and abs(self.model.missing) > 0:  # -999 is no part of a range
            numbers = X.select_dtypes("number")
            X[numbers.columns] = numbers.mask(numbers == self.model.missing)
        threat = threat_of(attacker, X, schema, self.labels)
        rules, theirs = threat.arguments(), dict(zip(names, own, strict=True))
        for key in ("columns", "bounds"):
            if isinstance(rules.get(key), dict):
                rules[key] = {theirs[name]: rule for name, rule in rules[key].items()}
        if isinstance(rules.get("integers"), list | tuple):
            rules["integers"] = [theirs[name] for name in rules["integers"]]
        if threat.movers is not None:
            rules["movers"] = self.to_model(threat.movers)
        return threat, Box(**rules)


def verify(
    files: Files,
    target: str | None,
    classes: str | None,
    id: str | None,
    min_accuracy: float | None,
    time_limit: float,
    attacker: Attacker,
    conventions: Conventions,
    layout: Layout,
    running: Running,
) -> Exit:
    if min_accuracy is not None and target is None:
        raise UsageError("--min-accuracy needs --target: accuracy is about the true labels.")
    outputs = [files.output, files.witnesses]
    check_paths([files.model, files.table, attacker.threat], outputs, running.json)
    budget, saved = attacker.budget(None), _Saved.open(files.model, classes, conventions, layout)
    if saved.threat is None and not attacker.evades:
        raise UsageError("This model has no threat of its own: pass --epsilon or --threat.")
    if attacker.poison is None:
        budget = getattr(saved.model, "budget", 0)
    with working(running, "Reading the table") as bar:
        request = Request(layout, target, id, saved.schema, saved.labels, terminal.note)
        request = replace(request, index_base=conventions.index_base)
        saved, rows = saved.read(files.table, request, conventions)
        threat = used = saved.threat or Box()
        if attacker.evades:
            threat, used = saved.threats(attacker, rows)
        bar.stage("Proving")
        y = None if rows.y is None else saved.to_model(rows.y)
        found = prove(bar, saved.model, rows.X, y, threat=used, time_limit=time_limit)
        names = tuple(rows.headings.get(name, name) for name in found.columns)
        found = replace(found, prediction=saved.to_table(found.prediction), columns=names)
        if files.output is not None:
            write_csv(outcomes(found, rows, layout), files.output)
        if files.witnesses is not None:
            write_csv(_witnesses(saved, rows, found, used), files.witnesses)
    summary = _summary(rows, found, threat, budget)
    if saved.threat is None and target and summary["accuracy"] < 1 / len(saved.labels):
        terminal.note("the model does worse than a guess. Check the order of --classes.")
    if running.json:
        terminal.show_json(summary)
    else:
        words = _in_words(summary, attacker_facts(threat, budget))
        terminal.show(*words, stderr=STANDARD_OUTPUT in outputs)
    return judge(found.proven_accuracy(budget), min_accuracy)


def _witnesses(saved: _Saved, rows: Rows, found: Certificates, threat: Threat) -> pd.DataFrame:
    """Each broken row as the attacker would send it, after where it was and what it now gets."""
    broken = np.flatnonzero(found.verdict == "broken")
    frame, rows = found.witness.iloc[broken], rows.take(broken)
    if len(broken) and isinstance(threat, NumericThreat):
        frame = in_few_digits(saved.model, frame, threat.region(Table.read(rows.X, saved.schema)))
    after = saved.to_table(saved.model.predict(frame)) if len(broken) else []
    frame = frame.rename(columns=rows.headings)
    names = np.array(found.columns, object)
    changed = ["; ".join(names[cells]) for cells in found.changed[broken]]
    leading = [
        rows.X.index.to_series(),
        rows.ids,
        rows.y,
        pd.Series(found.prediction[broken], name="prediction"),
        pd.Series(after, name="attacked_prediction"),
        pd.Series(changed, name="changed"),
    ]
    for column in reversed(leading):
        frame = beside(column, frame)
    return frame


def _summary(rows: Rows, found: Certificates, threat: Threat, budget: int) -> dict[str, Any]:
    labelled = rows.y is not None
    return {
        "rows": len(rows),
        **attacker_data(threat, budget),
        **verdict_counts(found),
        "accuracy": accuracy_of(found, rows.y) if labelled else None,
        "majority_share": majority_of(rows.y)[1] if labelled else None,
        "proven_accuracy": found.proven_accuracy(),
        "proven_accuracy_poisoned": found.proven_accuracy(budget),
        "attacked_columns": found.attacked_columns().to_dict(),
    }


def _in_words(summary: dict[str, Any], attacker: dict[str, str]) -> list[RenderableType]:
    size, labelled = summary["rows"], summary["accuracy"] is not None
    styles = {"robust": "green", "broken": "red", "unknown": "yellow"}
    counts = (
        [text((word, style)), f"{summary[word]:,}", percent(summary[word] / size)]
        for word, style in styles.items()
    )
    proven = "Proven accuracy" if labelled else "Proven unchanged"
    shares = {
        "Clean accuracy": summary["accuracy"],
        proven: summary["proven_accuracy"],
        "If poisoned too": summary["proven_accuracy_poisoned"] if summary["poison"] else None,
        "Majority class": summary["majority_share"],
    }
    facts = {name: percent(share) for name, share in shares.items() if share is not None}
    if used := list(summary["attacked_columns"].items())[:_COLUMNS_SHOWN]:
        facts["Attacks change"] = ", ".join(f"{name} ({share:.0%})" for name, share in used)
    verdicts = terminal.table(["verdict", "rows", "share"], counts)
    return [terminal.facts(attacker), verdicts, terminal.facts(facts)]
