"""Threats and certificates as results: in words for people, and as plain data for programs."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from unswayed.certificates import Certificates
from unswayed.cli.terminal import jsonable
from unswayed.columns import canonical
from unswayed.files.layout import Layout
from unswayed.files.tables import Rows
from unswayed.report.words import count, movement
from unswayed.threats import Box, Threat

_RULES_LISTED = 20  # more than this would bury the result, so only the first few are shown
_RULES_SHOWN = 5
_NAMES_SHOWN = 3


def attacker_facts(threat: Threat, budget: int) -> dict[str, str]:
    facts = {"Threat": _threat_in_words(threat)}
    if budget:
        facts["Poison"] = f"up to {count(budget, 'training row')} inserted or deleted"
    return facts


def attacker_data(threat: Threat, budget: int) -> dict[str, Any]:
    return {"threat": threat.arguments(), "poison": budget}


def verdict_counts(certificates: Certificates) -> dict[str, int]:
    words = ("robust", "broken", "unknown")
    return {word: int(np.sum(certificates.verdict == word)) for word in words}


def outcomes(certificates: Certificates, rows: Rows, layout: Layout) -> pd.DataFrame:
    """One line for each row. Where rows may have been skipped, it says which row it is about."""
    fields = ("prediction", "verdict", "poison_radius")
    frame = beside(rows.ids, pd.DataFrame({name: getattr(certificates, name) for name in fields}))
    return beside(rows.X.index.to_series(), frame) if layout.skip_bad_lines else frame


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows as JSON objects. Each distinct value is converted once."""
    columns = []
    for _, cells in frame.items():
        codes, values = pd.factorize(cells)
        plain = [*(jsonable(canonical(value)) for value in values), None]
        columns.append(np.array(plain, object)[codes].tolist())
    names = list(frame)
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def beside(first: pd.Series | None, frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with a column put before it, renamed if its name is taken."""
    if first is not None:
        name = str(first.name)
        while name in frame:
            name += "_"
        frame = frame.copy()
        frame.insert(0, name, first.to_numpy())
    return frame


def _threat_in_words(threat: Threat) -> str:
    if not isinstance(threat, Box) or isinstance(threat.radius, list):
        return repr(threat)
    alike = defaultdict(list)
    for name, rule in (threat.columns or {}).items():
        if np.any(rule) or np.any(threat.radius):
            alike[movement(rule)].append(str(name))
    groups = list(alike.items())
    shown = len(groups) if len(groups) <= _RULES_LISTED else _RULES_SHOWN
    parts = [f"{_some(names)} {rule}" for rule, names in groups[:shown]]
    if rest := sum(len(names) for _, names in groups[shown:]):
        parts.append(f"and {count(rest, 'more column')} (--json lists all)")
    if np.any(threat.radius):
        parts.append(f"every {'other ' * bool(parts)}numeric column {movement(threat.radius)}")
    if not parts:
        return "rows are not changed"
    if threat.max_changes is not None:
        parts.append(f"at most {count(threat.max_changes, 'column')} at once")
    if threat.movers is not None:
        parts.append(f"only {_some(list(map(str, threat.movers)))} rows attack")
    return "; ".join(parts)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
