from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from unswayed.report import page
from unswayed.report.split import split

AUDIT = "audit train.csv --target label"


def test_the_demo_shows_what_robust_training_buys(run):
    result = run("demo --json").json()
    ordinary, robust = result["models"]
    assert ordinary["proven_accuracy"] < robust["proven_accuracy"] <= result["ceiling"]
    assert result["majority_share"] < robust["proven_accuracy"] == result["proven_accuracy"]
    for name, (before, after) in result["evasion"]["changes"].items():
        assert 0 < abs(after - before) <= result["threat"]["columns"][name] * (1 + 1e-9)


def test_the_terminal_shows_the_figures_of_the_json_and_both_attacks(run):
    line = f"{AUDIT} --epsilon 5% --poison 2.5%"
    result, shown = run(f"{line} --json").json(), run(line).out
    assert (result["train_rows"], result["test_rows"], result["poison"]) == (160, 40, 4)
    assert [model["proven_accuracy_poisoned"] > 0 for model in result["models"]] == [0, 0, 1]
    for share in (result["proven_accuracy"], result["majority_share"], result["ceiling"]):
        assert f"{share:.1%}" in shown
    assert f"amount ±{result['threat']['columns']['amount']}" in shown
    assert f"line {result['evasion']['row']} " in shown
    poisoning = result["poisoning"]
    assert poisoning["inserted"] <= 4 <= poisoning["defended_radius"]
    assert f"{poisoning['inserted']} planted row" in shown


@pytest.mark.parametrize("test", ["", "--test test.csv"])
def test_row_order_changes_nothing(run, tables, test):
    first = run(f"{AUDIT} --epsilon 5% --json {test}").json()
    tables.train.sample(frac=1, random_state=0).to_csv("train.csv", index=False)
    tables.test[::-1].to_csv("test.csv", index=False)
    second = run(f"{AUDIT} --epsilon 5% --json {test}").json()
    assert (first["models"], first["threat"]) == (second["models"], second["threat"])
    assert first["evasion"]["changes"] == second["evasion"]["changes"]


def test_test_rows_that_were_trained_on_are_pointed_out(run, tables):
    assert run(f"{AUDIT} --epsilon 3 --test test.csv").err == ""
    pd.concat([tables.test, tables.train[:3]]).to_csv("test.csv", index=False)
    assert "holds 3 of the 43 test rows" in run(f"{AUDIT} --epsilon 3 --test test.csv").err


@pytest.mark.parametrize("labels", [(-1, 1), (False, True)])
def test_a_test_table_may_have_any_kind_of_label(run, tables, labels):
    expected = run(f"{AUDIT} --test test.csv --epsilon 3 --json").json()
    for name, table in vars(tables).items():
        table["label"] = table["label"].map(dict(zip(("fraud", "ok"), labels, strict=True)))
        table.to_csv(f"{name}.csv", index=False)
    assert run(f"{AUDIT} --test test.csv --epsilon 3 --json").json()["models"] == expected["models"]


def test_the_printed_command_repeats_the_audit(run):
    result = run(f"{AUDIT} --epsilon 3 --seed 7 --drop country --json").json()
    assert run(result["command"].removeprefix("unswayed") + " --json").json() == result


def test_min_accuracy_sets_the_exit_code(run):
    proven = run(f"{AUDIT} --epsilon 3 --json --min-accuracy 10%").json()["proven_accuracy"]
    run(f"{AUDIT} --epsilon 3 --min-accuracy {proven}")
    assert "is below" in run(f"{AUDIT} --epsilon 3 --min-accuracy {proven + 0.001}", 1).err


@pytest.mark.parametrize(("rare", "usual"), [("fraud", "ok"), (True, False), (-1, 0)])
def test_a_class_that_is_never_proven_is_named(run, tables, rare, usual):
    labels = [rare if n < 10 else usual for n in range(200)]
    tables.train.assign(label=labels).to_csv("train.csv", index=False)
    assert f"weakest class is {rare}, with 0 of 2 rows" in run(f"{AUDIT} --epsilon 50%").out


def test_a_hopeless_threat_is_called_so(run):
    assert "No model can do better" in run(f"{AUDIT} --epsilon 100% --drop country").out


def test_a_report_is_written(run):
    run(f"{AUDIT} --epsilon 3 --report audit.html")
    assert ">train.csv<" in Path("audit.html").read_text(encoding="utf-8")


def test_the_figures_outlive_an_interrupted_report(run, monkeypatch):
    monkeypatch.setattr(page, "min_distance", Mock(side_effect=KeyboardInterrupt))
    assert run(f"{AUDIT} --epsilon 3 --report audit.html --json", 130).json()["test_rows"] == 40
    assert not Path("audit.html").exists()


def test_the_split_keeps_duplicates_together_and_classes_in_proportion():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"a": random.integers(-1, 400, 2000) * random.choice([-0.5, 0.5], 2000)})
    y = pd.Series(np.where((X["a"] > 100) ^ (random.random(2000) < 0.02), "rare", "common"))
    train, test = split(X, y, 0)
    assert sorted([*train, *test]) == list(range(2000))
    assert not set(X["a"][train]) & set(X["a"][test])
    assert (y[test].value_counts() / y.value_counts()).tolist() == pytest.approx(
        [0.2, 0.2], abs=0.03
    )
    assert set(test) != set(split(X, y, 1)[1])
    with pytest.raises(ValueError, match="too few distinct rows"):
        split(X * 0, y, 0)
