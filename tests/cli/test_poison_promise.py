"""The same `fit`, on a file edited within a radius, gives the same answer or stops."""

import re
import shlex
import tomllib
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from poisoned_files import WAYS, edited

import unswayed
from unswayed import Box
from unswayed.cli import main
from unswayed.cli.pinning import command_line

FIT = "fit train.csv --output model.npz"
LEARNERS = ["partition", "gibbs", "margin"]


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """What `predict` says of a clean file's rows after a `fit` on these bytes; None if it stops."""
    train, test, model, output, spec = (tmp_path_factory.mktemp("fuzz") / name for name in "abcde")

    def run(words, options):
        with redirect_stdout(StringIO()), redirect_stderr(errors := StringIO()):
            code = main(shlex.split(command_line(list(map(str, words)), options))[1:])
        assert code in (0, 3), errors.getvalue()
        return code == 0

    @cache
    def spec_of(way):
        train.write_bytes(WAYS[way].data())
        options = {"target": WAYS[way].target, "poison": 2, "write_spec": spec}
        assert run(["audit", train], {**options, **WAYS[way].options})
        return spec.read_bytes()

    @cache
    def answers(way, data, learner, skip=False, pinned=False):
        saved = WAYS[way]
        options = {"target": saved.target, "poison": 2, **saved.options}
        if pinned:
            spec.write_bytes(spec_of(way))
            options = {"spec": spec}
        train.write_bytes(data)
        test.write_bytes(saved.data())
        options |= {"learner": learner, "skip_bad_lines": skip, "output": model, "jobs": 1}
        if not run(["fit", train], options):
            return None
        assert run(["predict", model, test], {**saved.options, "output": output, "jobs": 1})
        return pd.read_csv(output, dtype={"prediction": str})

    return answers


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("way", WAYS)
def test_a_clean_file_certifies_with_no_spec(answers, way, learner):
    assert (answers(way, WAYS[way].data(), learner)["poison_radius"] >= 2).mean() > 0.3


@pytest.mark.parametrize(("learner", "pinned"), [*((name, 0) for name in LEARNERS), ("gibbs", 1)])
@settings(derandomize=True, deadline=None, max_examples=70, suppress_health_check=list(HealthCheck))
@given(data=st.data(), skip=st.booleans())
def test_edited_lines_flip_no_answer_within_its_radius(answers, learner, pinned, data, skip):
    way = data.draw(
        st.sampled_from(["empty column", "european", "no header"] if pinned else [*WAYS])
    )
    saved = WAYS[way]
    clean = answers(way, saved.data(), learner, skip, pinned)
    most = data.draw(st.integers(1, int(clean["poison_radius"].max())))
    body, spent = data.draw(edited(saved, most))
    poisoned = answers(way, saved.data(body), learner, skip, pinned)
    if poisoned is not None:
        flipped = clean["prediction"] != poisoned["prediction"]
        assert (clean["poison_radius"][flipped] < spent).all()
        assert (poisoned["poison_radius"][flipped] < spent).all()


def follow(advice, run):
    """Save the threat file that a command printed, and run the command that it printed."""
    if "save them as " in advice:
        name, _, rest = advice.partition("save them as ")[2].partition(":\n")
        Path(name).write_text(rest.partition("Then run:")[0])
    (line,) = (line for line in advice.splitlines() if line.startswith("unswayed fit "))
    return run(line.removeprefix("unswayed") + " --json").json()


@pytest.mark.parametrize("learner", ["--poison 1%", "--learner gibbs"])
def test_fit_takes_no_percentage_from_its_rows_and_prints_the_numbers(run, tables, learner):
    Path("threat.toml").write_text("the user's own")
    advice = run(f"{FIT} --target label --epsilon 5% {learner} --seed 4", 2).err
    assert not Path("model.npz").exists()
    fitted = follow(advice, run)
    assert Path("threat.toml").read_text() == "the user's own"
    spans = tables.train[["amount", "links"]].agg(lambda cells: cells.max() - cells.min())
    assert fitted["threat"]["columns"] == pytest.approx(dict(0.05 * spans))
    assert (fitted["poison"], fitted["seed"]) == (2 * ("%" in learner), 4)


def test_a_percentage_in_a_threat_file_stops_fit_too(run):
    Path("t.toml").write_text('movers = "fraud"\ncolumns = {amount = ["-9%", 0], country = "any"}')
    fitted = follow(run(f"{FIT} --target label --threat t.toml --poison 3", 2).err, run)
    assert Box(**fitted["threat"]) == Box(
        **run(f"{FIT} --target 4 --threat t.toml --json").json()["threat"]
    )


def test_ranges_come_from_the_reference(run, tables):
    line = f"{FIT} --target label --epsilon 5% --reference test.csv --json"
    threat = run(f"{line} --poison 3").json()["threat"]
    amounts = tables.test["amount"]
    assert threat["columns"]["amount"] == pytest.approx(0.05 * (amounts.max() - amounts.min()))
    Path("train.csv").write_text(Path("train.csv").read_text() + "1e6,1e6,DE,ok\n")
    assert run(f"{line} --poison 3").json()["threat"] == threat
    assert "--poison 3 " in run(f"{line} --poison 1%", 2).err


def test_audit_prints_the_fit_of_what_it_measured(run):
    line = "audit train.csv --target label --epsilon 2% --poison 2% --drop links"
    measured, fitted = run(f"{line} --json").json(), follow(run(line).out, run)
    assert (fitted["threat"], fitted["poison"]) == (measured["threat"], 4)
    assert fitted["columns"] == ["amount", "country"]
    assert tomllib.loads(measured["fit"]["threat_text"]) == measured["threat"]


def test_a_spec_pins_all_that_audit_worked_out(run, tables):
    table = tables.train.assign(remark=None, links=tables.train["links"] * 1000)
    table.to_csv("train.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    line = "audit train.csv --target LABEL --epsilon 2% --poison 2% --encoding utf-16"
    line = f"{line} --learner gibbs --categorical links"
    measured = run(f"{line} --write-spec spec.toml --json").json()
    assert tomllib.loads(Path("spec.toml").read_text()) == {
        "target": "label",
        "classes": ["fraud", "ok"],
        "poison": 4,
        "dialect": {"header_line": 1, "separator": ";", "decimal": ",", "encoding": "utf-16"},
        "columns": {
            "amount": "number",
            "links": "category",
            "country": "category",
            "remark": "number",
        },
        "threat": measured["threat"],
    }
    fitted = follow(measured["fit"]["line"], run)
    assert (fitted["threat"], fitted["poison"], fitted["max_radius"]) == (
        measured["threat"],
        4,
        199,
    )
    assert run(f"{FIT} --spec spec.toml --json").json()["categorical"] == ["links", "country"]
    again = run("audit train.csv --spec spec.toml --learner gibbs --json").json()
    assert again["models"] == measured["models"]
    with open("train.csv", "a", encoding="utf-16-le") as file:
        file.write("1;1;DE;other;\n" * 50 + "1;1;DE;ok;word\n" * 50)
    assert "line 202 holds 'other'" in run(f"{FIT} --spec spec.toml", 3).err
    assert run(f"{FIT} --spec spec.toml --skip-bad-lines --json").json()["rows"] == 200


def test_a_spec_pins_the_columns_of_libsvm(run):
    Path("t.txt").write_text(
        "".join(f"{n % 2} 1:{n % 2 + n / 99}\n" for n in range(60)) + "1 3:1\n"
    )
    assert "--write-spec" in run("fit t.txt --target label --poison 2 --output model.npz", 3).err
    run("audit t.txt --target label --poison 2 --write-spec spec.toml")
    answers = []
    for line in ("", "1 0:1 9:1\n"):
        Path("more.txt").write_text(Path("t.txt").read_text() + line)
        fitted = run("fit more.txt --spec spec.toml --output model.npz --json").json()
        assert fitted["columns"] == ["feature_1", "feature_2", "feature_3"]
        answers.append(run("predict model.npz t.txt").csv()[:60])
    assert answers[0]["poison_radius"].median() > 2
    assert answers[0]["prediction"].equals(answers[1]["prediction"])


SPEC = 'target = "label"\nclasses = ["ok", "fraud"]\npoison = 3\ncolumns.amount = "number"\n'


@pytest.mark.parametrize(
    ("spec", "options", "code", "cause"),
    [
        (SPEC + "budget = 3", "", 3, "unknown key 'budget'"),
        (SPEC.replace("3", '"1%"'), "", 3, "poison must be a whole number"),
        (SPEC.replace('"ok"', "1"), "", 3, "classes must be all text"),
        (SPEC.replace("number", "float"), "", 3, 'must be "number" or "category"'),
        (SPEC.replace("amount", "price"), "", 3, "missing: 'price'"),
        (SPEC + 'dialect.decimal = ";"', "", 3, "decimal must be"),
        (SPEC + "threat.radius = -1", "", 3, "spec.toml: .*negative"),
        ("poison = 3", "", 3, "lacks 'target', 'classes', 'columns'"),
        (SPEC + 'threat.radius = "1%"', "", 2, "Write absolute numbers in spec.toml"),
        (SPEC, "--poison 4", 2, "--poison disagrees with spec.toml"),
        (SPEC + "threat.radius = 1", "--epsilon 2", 2, "--epsilon disagrees"),
    ],
)
def test_a_fault_in_a_spec_is_named(run, spec, options, code, cause):
    Path("spec.toml").write_text(spec)
    assert re.search(cause, run(f"{FIT} --spec spec.toml {options}", code).err)


def test_classes_let_a_rare_one_in_and_lift_the_cap(run, tables):
    line = f"{FIT} --target label --poison 3 --learner gibbs"
    assert "at most 3: more edits could change the set of labels" in run(line).out
    assert run("predict model.npz test.csv").csv()["poison_radius"].max() == 3
    Path("train.csv").write_text(Path("train.csv").read_text() + "1,1,DE,odd\n")
    assert "--classes" in run(line, 3).err
    run(f"{line} --classes ok,fraud,odd,unseen")
    assert unswayed.load("model.npz").classes_.tolist() == ["fraud", "odd", "ok", "unseen"]
    assert run("predict model.npz test.csv").csv()["poison_radius"].max() > 3


def test_a_gate_is_not_passed_by_a_percentage_of_nothing(run, tables):
    run(f"{FIT} --target label --epsilon 1%")
    tables.test[:1].to_csv("one.csv", index=False)
    line = "verify model.npz one.csv --target label --epsilon 50% --min-accuracy 100%"
    assert "range in these rows is zero" in run(line, 3).err
