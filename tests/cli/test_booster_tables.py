"""`verify` on XGBoost and LightGBM files, beside what the library says of the same table."""

import json
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

pytestmark = pytest.mark.filterwarnings("ignore:.*Text file input has been deprecated")


def xgb(**options):
    return xgboost.XGBClassifier(n_estimators=8, max_depth=3, n_jobs=1, **options)


def lgb():
    return lightgbm.LGBMClassifier(n_estimators=8, learning_rate=0.4, verbose=-1, n_jobs=1)


def save(model):
    if isinstance(model, xgboost.XGBClassifier):
        model.save_model("m.json")
        return "m.json"
    model.booster_.save_model("m.txt")
    return "m.txt"


@pytest.fixture
def answers(run):
    def answers(line):
        run(f"verify {line} --epsilon 0.01 --output out.csv")
        return pd.read_csv("out.csv")["prediction"]

    return answers


@pytest.fixture
def refusal(run):
    return lambda line, code=3: " ".join(run(f"verify {line} --epsilon 0.01", code).err.split())


def sparse_rows(n=300):
    random = np.random.default_rng(0)
    X = random.uniform(1, 2, (n, 4)).round(2) * (random.random((n, 4)) < 0.6)
    noise = random.random(n) < 0.1
    return X, (((X[:, 0] > 1.55) | (X[:, 2] == 0) | (X[:, 2] > 1.9)) ^ noise).astype(int)


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_as_each_library_reads_it(zero_based, answers):
    X, y = sparse_rows()
    dump_svmlight_file(X, y, "t.libsvm", zero_based=zero_based)
    rows = xgboost.DMatrix("t.libsvm?format=libsvm")
    booster = xgboost.train({"objective": "binary:logistic", "nthread": 1}, rows, 30)
    booster.save_model("m.json")
    assert (answers("m.json t.libsvm") == (booster.predict(rows) > 0.5)).all()
    dense = np.column_stack([X[:, :0] if zero_based else np.zeros(len(X)), X])
    as_zeros = booster.inplace_predict(dense) > 0.5
    assert (as_zeros != (booster.predict(rows) > 0.5)).sum() > 20
    assert (answers("m.json t.libsvm --absent zero --missing nan") == as_zeros).mean() > 0.95

    settings = {"objective": "binary", "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset("t.libsvm"), 20)
    booster.save_model("m.txt")
    assert (answers("m.txt t.libsvm --target label") == (booster.predict("t.libsvm") > 0.5)).all()


@pytest.mark.parametrize("make", [xgb, lgb])
@pytest.mark.parametrize("base", [0, 1])
def test_the_index_base_is_asked_for_where_both_fit(make, base, answers, refusal):
    X, y = sparse_rows()
    dump_svmlight_file(X, y, "t.libsvm", zero_based=not base)
    rows = load_svmlight_file("t.libsvm")[0]
    model = make().fit(rows, y)
    assert (answers(f"{save(model)} t.libsvm") == model.predict(rows)).all()
    inner = X[:, -base] == 0  # rows without the one column that shows the base
    dump_svmlight_file(X[inner], y[inner], "t.libsvm", zero_based=not base)
    assert "--index-base 0 or --index-base 1" in refusal(f"{save(model)} t.libsvm")
    stated = answers(f"{save(model)} t.libsvm --index-base {base}")
    assert (stated == model.predict(rows[inner])).all()


def test_libsvm_columns_go_by_position_whatever_a_booster_calls_them(answers, refusal):
    X, y = sparse_rows()
    model = lgb().fit(frame := pd.DataFrame(X).add_prefix("feature_"), y)
    dump_svmlight_file(X, y, "t.libsvm", zero_based=False)
    assert (answers(f"{save(model)} t.libsvm") == model.predict(frame)).all()
    dump_svmlight_file(X, y, "t.libsvm", zero_based=True)
    assert "index 0" in refusal("m.txt t.libsvm --index-base 1")


def test_our_own_model_asks_for_the_index_base_too(run):
    X, y = sparse_rows(60)
    pd.DataFrame(X).add_prefix("feature_").assign(label=y).to_csv("t.csv", index=False)
    run("fit t.csv --target label --epsilon 0.01 --learner tree --output m.npz")
    dump_svmlight_file(X, y, "t.libsvm", zero_based=False)
    assert "--index-base" in run("predict m.npz t.libsvm", 3).err
    expected = run("predict m.npz t.csv").csv()["prediction"]
    assert (run("predict m.npz t.libsvm --index-base 1").csv()["prediction"] == expected).all()
    assert "only --index-base" in run("verify m.npz t.csv --missing 0", 2).err


def test_the_marker_of_missing(run, answers, refusal):
    X, y = sparse_rows()
    X = pd.DataFrame(np.where(X == 0, -999, X), columns=list("abcd"))
    X.to_csv("t.csv", index=False)
    model = xgb(missing=-999).fit(X, y)
    assert "--missing -999" in refusal(f"{save(model)} t.csv")
    assert (answers("m.json t.csv --missing -999") == model.predict(X)).all()
    as_number = model.get_booster().inplace_predict(X) > 0.5
    assert (answers("m.json t.csv --missing nan") == as_number).all()
    assert (as_number != model.predict(X)).any()
    line = "verify m.json t.csv --missing -999 --epsilon 10% --json --witnesses found.csv"
    assert max(run(line).json()["threat"]["columns"].values()) <= 0.1
    found = pd.read_csv("found.csv")
    assert len(found) and (model.predict(found[list("abcd")]) != found["prediction"]).all()


def test_raw_scores(answers, refusal):
    X, y = sparse_rows()
    pd.DataFrame(X, columns=list("abcd")).to_csv("t.csv", index=False)
    model = xgb(objective="binary:logitraw", learning_rate=0.02, base_score=0.3).fit(X, y)
    margins = model.predict(X, output_margin=True)
    assert ((margins > 0) != model.predict(X)).any()
    assert (answers(f"{save(model)} t.csv") == model.predict(X)).all()
    assert (answers("m.json t.csv --raw-cut 0.25") == (margins > 0.25)).all()
    model.get_booster().save_model("m.json")
    assert (answers("m.json t.csv") == (margins > 0)).all()
    assert "logitraw only" in refusal(f"{save(xgb().fit(X, y))} t.csv --raw-cut 0.5")


def with_categories(values, ones):
    """The categories `ones`, and missing, mean class 1."""
    random = np.random.default_rng(0)
    g = pd.Series(random.choice(np.array(values, object), 400).tolist())
    X = pd.DataFrame({"a": random.normal(size=400).round(2), "g": g.astype("category")})
    return X, (X["a"] + 3 * (g.isin(ones) | g.isna()) > 1.5).astype(int)


@pytest.mark.parametrize("make", [lambda: xgb(enable_categorical=True), lgb])
@pytest.mark.parametrize("word", ["NA", "None", "null"])
def test_a_word_is_missing_unless_the_model_has_such_a_category(make, word, answers):
    for values in ["EU", "x", "y", None], ["EU", "x", "y", None, word]:
        X, y = with_categories(values, ["y"])
        model = make().fit(X, y)
        X.to_csv("t.csv", index=False, na_rep="" if word in values else word)
        assert (answers(f"{save(model)} t.csv") == model.predict(X)).all()
    blanked = X.assign(g=X["g"].where(X["g"] != word))
    assert (model.predict(blanked) != model.predict(X)).any()
    assert (answers(f"{save(model)} t.csv --missing-words {word}") == model.predict(blanked)).all()


def test_words_that_may_be_missing_or_a_category_are_asked_about(answers, refusal):
    X, y = with_categories(["EU", "x", "y", None], ["y"])
    model = xgb(enable_categorical=True).fit(X, y)
    X.to_csv("t.csv", index=False, na_rep="?")
    assert "--missing-words '?,NA'" in refusal(f"{save(model)} t.csv")
    assert (answers("m.json t.csv --missing-words ?") == model.predict(X)).all()
    X, y = with_categories(["", "x", "y"], [""])
    model = lgb().fit(X, y)
    X.to_csv("t.csv", index=False)
    assert "--missing-words" in refusal(f"{save(model)} t.csv")
    assert (answers("m.txt t.csv --missing-words NA") == model.predict(X)).all()


@pytest.mark.parametrize("values", [[True, False], [1.5, 2.5, 3.0], [" x", " y"], ["007", "7"]])
def test_categories_of_every_type(values, answers):
    X, y = with_categories(values, values[:1])
    model = lgb().fit(X, y)
    X[["g", "a"]].to_csv("t.csv", index=False)
    assert (answers(f"{save(model)} t.csv") == model.predict(X)).all()


def test_names_and_categories_that_a_table_cannot_tell_apart(refusal):
    X, y = with_categories(["x", " x", "y"], [" x"])
    X.to_csv("t.csv", index=False)
    assert "differ only in spaces" in refusal(f"{save(lgb().fit(X, y))} t.csv")
    X, y = sparse_rows()
    frame = pd.DataFrame(X, columns=["a", "A", "b", "c"])
    frame.drop(columns="A").to_csv("t.csv", index=False)
    assert "'A' would be read from" in refusal(f"{save(xgb().fit(frame, y))} t.csv")


def test_a_category_that_xgboost_rejects_is_bad_input(refusal):
    X, y = with_categories([1, 5, 9], [5])
    X["g"] = X["g"].astype(np.int8).astype("category")
    save(xgb(enable_categorical=True).fit(X, y))
    for unseen in 10, 300, 1.5, "word":
        X.assign(g=[unseen, *X["g"][1:]]).to_csv("t.csv", index=False)
        assert "XGBoost rejects" in refusal("m.json t.csv")


@pytest.mark.parametrize("version", [[3, 0, 5], [3, 2, 0]])
def test_a_file_without_its_category_lists(version, answers, refusal):
    X, y = with_categories([10, 20, 30, 40], [20, 40])
    model = xgb(enable_categorical=True).fit(X, y)
    dump = json.loads(model.get_booster().save_raw("json"))
    del dump["learner"]["gradient_booster"]["model"]["cats"]
    Path("m.json").write_text(json.dumps({**dump, "version": version}))
    X.to_csv("t.csv", index=False)
    assert "--categories g=A,B,C" in refusal("m.json t.csv")
    assert (answers("m.json t.csv --categories g=10,20,30,40") == model.predict(X)).all()
    assert "different values" in refusal("m.json t.csv --categories g=10,10", 2)
    assert "'a' is not categorical" in refusal("m.json t.csv --categories a=1,2")
    X.assign(g=X["g"].cat.codes).to_csv("t.csv", index=False)
    assert (answers("m.json t.csv --codes") == model.predict(X)).all()


@pytest.mark.parametrize("values", [[5, 7, 9], [1, 2, 3], ["S", "M", "L"]])
def test_a_lightgbm_list_that_belongs_to_an_ordered_column(values, answers, refusal):
    X, y = with_categories(values, values[:1])
    X = X.assign(g=pd.Categorical(X["g"], values, ordered=True), k=np.arange(len(X)) % 3)
    model = lgb().fit(X, y, categorical_feature=["k"])
    X.to_csv("t.csv", index=False)
    assert "--categorical" in refusal(f"{save(model)} t.csv")
    assert (answers("m.txt t.csv --categorical g") == model.predict(X)).all()
    alone = lgb().fit(X[["a", "g"]], y)
    assert (answers(f"{save(alone)} t.csv") == alone.predict(X[["a", "g"]])).all()


def test_a_lightgbm_file_cut_just_before_its_lists(answers, refusal):
    X, y = with_categories([10, 20, 30, 40], [20, 40])
    X["flag"] = np.arange(len(X)) % 2  # its numbers would fit the list as well
    model, path = lgb().fit(X, y), Path("m.txt")
    X.to_csv("t.csv", index=False)
    assert (answers(f"{save(model)} t.csv") == model.predict(X)).all()
    path.write_text(path.read_text().partition("pandas_categorical")[0])
    assert "cut short" in refusal("m.txt t.csv")
    assert (answers("m.txt t.csv --categories g=10,20,30,40") == model.predict(X)).all()
