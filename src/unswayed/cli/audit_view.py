"""An audit on the terminal, and as JSON."""

from dataclasses import asdict
from typing import Any

from rich.text import Text

from unswayed.cli.terminal import facts, show, table, text
from unswayed.cli.wording import attacker_data, attacker_facts, verdict_counts
from unswayed.report.audit import Audit, Entry
from unswayed.report.examples import Evasion, Poisoned
from unswayed.report.outcomes import outcomes_by_class
from unswayed.report.words import change, count, percent
from unswayed.threats import Box


def audit_data(audit: Audit) -> dict[str, Any]:
    return {
        "train_rows": len(audit.X_train),
        "test_rows": len(audit.X_test),
        **attacker_data(audit.threat, audit.budget),
        "seed": audit.seed,
        "proven_accuracy": audit.proven_accuracy,
        "majority_class": audit.majority_class,
        "majority_share": audit.majority_share,
        "ceiling": audit.ceiling,
        "models": [
            {
                "name": entry.name,
                "accuracy": entry.accuracy,
                "proven_accuracy": entry.certificates.proven_accuracy(),
                "proven_accuracy_poisoned": entry.certificates.proven_accuracy(audit.budget),
                **verdict_counts(entry.certificates),
            }
            for entry in audit.entries
        ],
        "evasion": audit.evasion and asdict(audit.evasion),
        "poisoning": audit.poisoning and asdict(audit.poisoning),
        "command": audit.command,
    }


def show_audit(audit: Audit, source: str) -> None:
    sizes = (
        f"{count(len(audit.X_train), 'training row')}, {count(len(audit.X_test), 'test row')}, "
        f"{count(audit.X_train.shape[1], 'column')}, {count(audit.y_train.nunique(), 'class')}"
    )
    show(facts({"Data": f"{source}: {sizes}", **attacker_facts(audit.threat, audit.budget)}))
    _show_scores(audit)
    _show_verdict(audit)
    if audit.evasion:
        _show_evasion(audit, audit.evasion)
    if audit.poisoning:
        _show_poisoning(audit, audit.poisoning)
    elif audit.budget:
        show(
            "",
            text(f"The search found no poisoning of the {audit.ordinary.name}. That is no proof."),
        )


def _show_scores(audit: Audit) -> None:
    budgets = {"proven accuracy": 0} if audit.threat != Box() or not audit.budget else {}
    if audit.budget:
        budgets["if poisoned too" if budgets else "proven if poisoned"] = audit.budget

    def scores(entry: Entry) -> list[str | Text]:
        style = "bold green" if entry is audit.defended else ""
        shares = map(entry.certificates.proven_accuracy, budgets.values())
        return [entry.name, percent(entry.accuracy), *(text((percent(s), style)) for s in shares)]

    def landmark(name: str, accuracy: str, share: float) -> list[Text]:
        return [text((part, "dim")) for part in (name, accuracy, *[percent(share)] * len(budgets))]

    share = audit.majority_share
    rows: list[Any] = [
        *map(scores, audit.entries),
        landmark("majority class", percent(share), share),
        landmark("ceiling for any model", "", audit.ceiling),
    ]
    show(table(["", "clean accuracy", *budgets], rows))


def _show_verdict(audit: Audit) -> None:
    share = audit.majority_share
    show(
        text(
            f"Proven: the {audit.defended.name} gets ",
            (percent(audit.proven_accuracy), "bold"),
            " of the test rows right, whatever this attacker does.",
        )
    )
    counts = outcomes_by_class(audit.defended.certificates, audit.y_test, audit.budget)
    sizes = counts.sum(axis=1)
    weakest = (counts["proven"] / sizes).idxmin()  # a rare class can hide behind a good total
    proven, size = counts["proven"].loc[weakest], count(sizes.loc[weakest], "row")
    show(text("Its weakest class is ", (weakest, "bold"), f", with {proven:,} of {size} proven."))
    if audit.proven_accuracy <= share:
        hopeless = audit.ceiling <= share
        advice = (
            "No model can do better against this threat."
            if hopeless
            else "Try a smaller threat or another --learner."
        )
        show(
            text(
                (
                    f"That is no better than always answering {audit.majority_class}. {advice}",
                    "yellow",
                )
            )
        )
    for entry in audit.entries:
        if unknown := verdict_counts(entry.certificates)["unknown"]:
            rows_left = f"{count(unknown, 'row')} of the {entry.name} stayed unknown"
            show(
                text((f"{rows_left}, counted as wrong. A longer --time-limit may help.", "yellow"))
            )


def _row_name(audit: Audit, row: Any) -> str:
    return f"{audit.X_test.index.name or 'row'} {row}"


def _show_evasion(audit: Audit, attack: Evasion) -> None:
    changes = []
    for name, values in attack.changes.items():
        was, now = change(*values)
        changes.append([name, was, text((now, "red"))])
    show(
        "",
        text((f"Evading the {audit.ordinary.name}", "bold")),
        text(
            f"It rightly classes {_row_name(audit, attack.row)} as ",
            (attack.label, "bold"),
            f". Change {count(len(attack.changes), 'column')}, and it says ",
            (attack.prediction, "bold red"),
            ".",
        ),
        table(["column", "was", "becomes"], changes),
    )
    endings = {
        "robust": ("is proven right on this row, against every such change.", "green"),
        "broken": ("falls on this row too.", "yellow"),
        "unknown": ("was neither proven nor broken on this row.", "yellow"),
    }
    ending, style = endings[attack.defended_verdict]
    show(text((f"The {audit.defended.name} {ending}", style)))


def _show_poisoning(audit: Audit, attack: Poisoned) -> None:
    show(
        "",
        text((f"Poisoning the {audit.ordinary.name}", "bold")),
        text(
            f"It rightly classes {_row_name(audit, attack.row)} as ",
            (attack.label, "bold"),
            f". Retrained with {count(attack.inserted, 'planted row')}, it says ",
            (attack.prediction, "bold red"),
            ".",
        ),
        text(
            (
                f"The {audit.defended.name} is proven right on this row, whichever "
                f"{count(attack.defended_radius, 'row')} an attacker inserts or deletes.",
                "green",
            )
        ),
    )
