import sys
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import unswayed
from unswayed import Box, RobustBaggingClassifier, certify
from unswayed.cli import options, predicting, verifying
from unswayed.cli.options import Learner
from unswayed.cli.training import RECIPES
from unswayed.files.tables import read_chunks

FIT = "fit train.csv --target label --output model.npz"


def features(frame):
    return frame.drop(columns="label")


def test_fit_and_predict_give_what_the_library_gives(run, tables):
    fitted = run(f"{FIT} --epsilon 5% --seed 3 --json").json()
    spans = {name: np.ptp(tables.train[name]) * 0.05 for name in ("amount", "links")}
    assert fitted["threat"]["columns"] == pytest.approx(spans)
    threat = Box(**fitted["threat"])
    assert unswayed.load("model.npz").threat_ == threat
    model = RobustBaggingClassifier(threat=threat, random_state=3)
    expected = certify(model.fit(features(tables.train), tables.train["label"]), tables.test)
    tables.test.iloc[:, ::-1].assign(key=[f"00{n}" for n in range(40)]).to_excel(
        "new.xlsx", index=False
    )
    result = run("predict model.npz new.xlsx --id key")
    assert result.out.startswith("key,prediction,verdict,poison_radius\n000,")
    for name in ("prediction", "verdict", "poison_radius"):
        assert result.csv()[name].tolist() == getattr(expected, name).tolist()


@pytest.mark.parametrize("learner", get_args(Learner))
def test_every_learner_is_saved_and_verified(run, learner):
    poison = "--poison 2" * RECIPES[learner].resists_poison
    run(f"{FIT} --epsilon 0.5 --learner {learner} {poison}")
    result = run("verify model.npz test.csv --target label --json").json()
    assert result["poison"] == (2 if poison else 0)
    assert result["proven_accuracy_poisoned"] > result["majority_share"]


def test_the_reference_reaches_the_learner(run, tables):
    run(f"{FIT} --poison 3 --learner margin --reference test.csv")
    model = unswayed.StableMarginClassifier(3, reference=features(tables.test), random_state=0)
    expected = certify(model.fit(features(tables.train), tables.train["label"]), tables.test)
    radii = run("predict model.npz test.csv").csv()["poison_radius"]
    assert radii.tolist() == expected.poison_radius.tolist()


def test_chunks_files_json_and_progress_bars_change_no_prediction(run, monkeypatch):
    run(f"{FIT} --epsilon 5")
    whole = run("predict model.npz train.csv")
    with monkeypatch.context() as patch:
        patch.setattr(sys.stderr, "isatty", lambda: True)
        assert run("predict model.npz train.csv").out == whole.out
    monkeypatch.setattr(predicting, "read_chunks", partial(read_chunks, size=900))
    assert run("predict model.npz train.csv --output out.csv").out == ""
    assert Path("out.csv").read_text() == whole.out
    assert run("predict model.npz train.csv --json").json() == {
        "rows": whole.csv().to_dict("records")
    }


def test_a_fault_in_a_late_chunk_leaves_the_old_output(run, monkeypatch):
    run(f"{FIT} --epsilon 5")
    monkeypatch.setattr(predicting, "read_chunks", partial(read_chunks, size=900))
    Path("out.csv").write_text("old")
    Path("bad.csv").write_text(Path("train.csv").read_text() + "lots,1,DE,ok\n")
    assert "line 202 holds 'lots'" in run("predict model.npz bad.csv --output out.csv", 3).err
    assert Path("out.csv").read_text() == "old"


def test_answers_name_their_lines_when_some_may_be_skipped(run):
    run(FIT)
    Path("new.csv").write_text("amount,links,country\n1,1,DE\nlots,1,DE\n3\n4,1,AT\n")
    assert run("predict model.npz new.csv --skip-bad-lines").csv()["line"].tolist() == [2, 5]


def test_a_result_on_standard_output_sends_the_summary_to_standard_error(run, monkeypatch):
    for module in (options, verifying):
        monkeypatch.setattr(module, "STANDARD_OUTPUT", Path("stdout"))
    run(FIT)
    result = run("verify model.npz test.csv --output -")
    assert result.out == "" and "Proven unchanged" in result.err
    assert len(pd.read_csv("stdout")) == 40


def test_witnesses_fool_the_model_when_read_back(run, tables):
    run(FIT)
    Path("threat.toml").write_text(
        'movers = ["fraud"]\n[columns]\namount = [-30, 0]\ncountry = "any"'
    )
    line = "verify model.npz test.csv --target label --threat threat.toml --witnesses found.csv"
    result, found = run(f"{line} --json").json(), pd.read_csv("found.csv")
    assert len(found) == result["broken"] > found["changed"].isna().sum()
    found.to_csv("found.csv", index=False, float_format="%.15g")  # as a spreadsheet saves it
    assert (run("predict model.npz found.csv").csv()["prediction"] != found["label"]).all()
    moved = found["amount"].to_numpy() - tables.test["amount"][found["line"] - 2].to_numpy()
    assert ((moved >= -30.0001) & (moved <= 0)).all()
    assert f"{result['proven_accuracy']:.1%}" in run(f"{line} --min-accuracy 1", 1).out


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_boosters_file_is_verified(run, tables, library):
    module, columns = pytest.importorskip(library), ["amount", "links"]
    X, y = tables.train[columns], tables.train["label"] == "fraud"
    if library == "xgboost":
        model = module.XGBClassifier(n_estimators=5, n_jobs=1).fit(X, y.astype(int))
        model.save_model("model.json")
    else:
        model = module.LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1).fit(X, y.astype(int))
        model.booster_.save_model("model.json")
    Path("threat.toml").write_text('radius = 9\nmovers = ["fraud"]')
    line = "verify model.json test.csv --target label --threat threat.toml"
    assert "--classes" in run(line, 3).err
    result = run(f"{line} --classes ok,fraud --json --output rows.csv --witnesses found.csv").json()
    truth = (tables.test["label"] == "fraud").astype(int)
    expected = certify(model, tables.test[columns], truth, threat=Box(9, movers=[1]))
    assert pd.read_csv("rows.csv")["verdict"].tolist() == expected.verdict.tolist()
    assert result["accuracy"] == np.mean(expected.prediction == truth)
    found = pd.read_csv("found.csv")
    assert set(zip(found["label"], found["attacked_prediction"], strict=True)) <= {
        ("ok", "fraud"),
        ("fraud", "ok"),
    }


def test_a_booster_without_names_takes_the_tables(run, tables):
    X, y = tables.train[["amount", "links"]].to_numpy(), tables.train["label"] == "fraud"
    model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=5, n_jobs=1)
    model.fit(X, y.astype(int)).save_model("model.json")
    names = {"amount": "x1", "links": "x2"}  # the model's own are x0 and x1
    tables.train.rename(columns=names).drop(columns="country").to_csv("t.csv", index=False)
    Path("t.toml").write_text('integers = ["x2"]\ncolumns.x1 = 20\nbounds.x1 = [0, 150]')
    line = "verify model.json t.csv --target label --threat t.toml"
    result = run(f"{line} --classes ok,fraud --json --witnesses found.csv").json()
    threat = Box(0, {"x0": 20}, {"x0": (0, 150)}, integers=["x1"])
    expected = certify(model, X, y.astype(int), threat=threat).proven_accuracy()
    assert (result["proven_accuracy"], result["attacked_columns"]) == (expected, {"x1": 1})
    found = pd.read_csv("found.csv")
    assert list(found)[-2:] == ["x1", "x2"] and set(found["changed"].dropna()) == {"x1"}
    assert "order of --classes" in run(f"{line} --classes fraud,ok").err


def test_the_rows_of_an_attack_do_poison_the_model(run, tables):
    found = run("attack train.csv --target label --test test.csv --row 2 --kind insertion").csv()
    assert set(found["edit"]) == {"insert"}
    predictions = []
    for table in (tables.train, pd.concat([tables.train, found[list(tables.train)]])):
        table.to_csv("train.csv", index=False)
        run(FIT)
        predictions.append(run("predict model.npz test.csv").csv()["prediction"][0])
    assert predictions[0] != predictions[1]


def test_an_attack_costs_more_than_the_proven_radius(run):
    run(f"{FIT} --poison 3 --learner gibbs")
    line = "attack train.csv --target label --row 5 --model model.npz --json"
    found = run(f"{line} --poison 100% --kind flip --output edits.csv").json()
    assert 0 < found["poison_radius"] < found["cost"] == len(found["edits"])
    assert (
        len(pd.read_csv("edits.csv").query("edit == 'delete'")["line"].dropna())
        == found["cost"] / 2
    )
    assert run(f"{line} --poison {found['poison_radius']}", 1).json()["cost"] is None


def test_a_cluster_gives_the_same_model(run, cluster):
    run(f"{FIT} --epsilon 5 --jobs 1")
    alone = run("predict model.npz test.csv --jobs 1").out
    from distributed import get_task_stream

    with get_task_stream(cluster) as tasks:
        run(f"{FIT} --epsilon 5 --scheduler {cluster.scheduler.address}")
    assert tasks.data
    assert run("predict model.npz test.csv").out == alone


def test_reproduce_writes_each_results_files(run):
    result = run("reproduce coins --quick --output new/folder --json").json()
    (coins,) = result["results"]
    assert result["held"] and coins["checks"]
    assert sorted(map(Path, coins["files"])) == sorted(Path("new/folder").iterdir())
