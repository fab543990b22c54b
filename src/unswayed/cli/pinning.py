"""Fixing what a fit must not take from rows that it distrusts: by a spec, or by a command line."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import tomli_w

from unswayed.cli import terminal
from unswayed.cli.exits import UsageError
from unswayed.cli.options import Attacker, Training
from unswayed.cli.training import Problem, labels_of, learner_for
from unswayed.columns import Schema
from unswayed.files.layout import Layout
from unswayed.files.spec import classes_in, read_spec, write_spec
from unswayed.files.tables import Request, Rows
from unswayed.files.threats import has_percentages, rules_of, threat_rules
from unswayed.report.words import escaped
from unswayed.runtime.errors import InputError


@dataclass(frozen=True)
class Pins:
    """The options that say what is in the training table."""

    target: str | None
    classes: str | None
    spec: Path | None

    def apply(self, attacker: Attacker, layout: Layout) -> tuple[Attacker, Request]:
        """The attacker, and how to read the training table, with a spec's values filled in."""
        if self.spec is None:
            if self.target is None:
                raise UsageError("Name the column of labels with --target, or pass --spec.")
            request = Request(layout, self.target, classes=self._classes(), note=terminal.note)
            return attacker, replace(request, only_classes=self.classes is not None)
        spec = read_spec(self.spec)
        given = {"target": self.target, "classes": self._classes(), **asdict(layout)}
        pinned = {"target": spec.target, "classes": spec.classes, **spec.dialect}
        if spec.poison is not None:
            given["poison"], pinned["poison"] = attacker.poison, str(spec.poison)
            attacker = replace(attacker, poison=str(spec.poison))
        if spec.evades:
            given |= {"epsilon": attacker.epsilon, "threat": attacker.threat}
            pinned |= {"epsilon": None, "threat": self.spec}
            attacker = replace(attacker, epsilon=None, threat=self.spec)
        for name, value in pinned.items():
            if given[name] not in (None, False, value):
                raise UsageError(f"{_flag(name)} disagrees with {self.spec}: leave it out.")
        if layout.categorical:
            raise UsageError(f"{self.spec} gives each column's kind: leave out --categorical.")
        request = Request(replace(layout, **spec.dialect), spec.target, note=terminal.note)
        return attacker, replace(
            request, schema=spec.schema, classes=spec.classes, only_classes=True
        )

    def _classes(self) -> list[Any] | None:
        try:
            return None if self.classes is None else classes_in(self.classes.split(","))
        except InputError as error:
            raise UsageError(f"--classes: {error}") from None


def takes_ranges_from_rows(attacker: Attacker, training: Training) -> bool:
    if training.reference is not None:
        return False
    if attacker.threat is None:
        return isinstance(attacker.radius(), str)
    return has_percentages(threat_rules(attacker.threat))


def save_spec(path: Path, rows: Rows, request: Request, problem: Problem, poisons: bool) -> None:
    assert rows.y is not None and problem.classes is not None
    stated = {name: value for name, value in asdict(request.layout).items() if value}
    layout = replace(rows.found, **stated)
    layout = replace(layout, encoding=layout.encoding or "utf-8", decimal=layout.decimal or ".")
    budget = problem.budget if poisons else None
    schema = Schema.infer(rows.X)
    write_spec(path, str(rows.y.name), problem.classes, budget, layout, schema, problem.threat)


@dataclass(frozen=True)
class FitCommand:
    """A `fit` in absolute numbers. It may name a threat file that is yet to be saved."""

    line: str
    threat_file: str | None = None
    threat_text: str | None = None

    @classmethod
    def absolute(
        cls,
        table: Path,
        options: dict[str, Any],
        problem: Problem,
        attacker: Attacker,
        training: Training,
    ) -> FitCommand:
        """The command with these options and, for the attacker's percentages, the problem's."""
        options = {**options, "poison": attacker.poison and problem.budget}
        labels = list(map(str, problem.classes or labels_of(problem.y)))
        needs_classes = not options.get("spec") and learner_for(attacker, training) != "partition"
        if needs_classes and not any("," in label for label in labels):
            options["classes"] = ",".join(labels)
        if not takes_ranges_from_rows(attacker, training):
            evasion = {"epsilon": attacker.epsilon, "threat": attacker.threat}
            return cls(command_line(["fit", str(table)], options | evasion))
        name = next(name for name in _threat_names() if not Path(name).exists())
        line = command_line(["fit", str(table)], {**options, "threat": name})
        return cls(line, name, tomli_w.dumps(rules_of(problem.threat)))

    def in_words(self) -> str:
        """Unwrapped, so that it can be copied."""
        if self.threat_text is None:
            return escaped(f"Check its numbers, then run:\n\n{self.line}", keep="\n")
        steps = f"Check these numbers, and save them as {self.threat_file}:", self.threat_text
        return escaped("\n\n".join([*map(str.strip, steps), "Then run:", self.line]), keep="\n")


def _threat_names() -> Iterator[str]:
    return (f"threat-{number}.toml" if number > 1 else "threat.toml" for number in count(1))


def options_of(*groups: Any) -> dict[str, Any]:
    return {name: value for group in groups for name, value in asdict(group).items()}


def command_line(words: list[str], options: dict[str, Any]) -> str:
    """`unswayed`, these words, and the options that have a value."""
    words = ["unswayed", *words]
    for name, values in options.items():
        for value in values if isinstance(values, tuple) else [values]:
            if value is True:
                words.append(_flag(name))
            elif value is not None and value is not False:
                glued = str(value).startswith("-")
                words += [f"{_flag(name)}={value}"] if glued else [_flag(name), str(value)]
    return shlex.join(words)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
