"""What a booster's file does not say, and files that are damaged."""

import re

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost

from unswayed import Box, Choices, certify, load_booster, min_distance
from unswayed.runtime.errors import InputError
from unswayed.votes.importers.intact import check_intact

COLUMNS = {
    "normal": lambda random, shape: random.normal(size=shape),
    "rounded": lambda random, shape: random.normal(size=shape).round(1),
    "counts": lambda random, shape: random.poisson(1.5, shape).astype(float),
    "amounts": lambda random, shape: random.exponential(50, shape) * (random.random(shape) < 0.6),
    "flags": lambda random, shape: (random.random(shape) < 0.4).astype(float),
    "signs": lambda random, shape: random.integers(-1, 2, shape).astype(float),
}


def xgb(**options):
    return xgboost.XGBClassifier(**{"n_estimators": 12, "max_depth": 3, "n_jobs": 1, **options})


def lgb(**options):
    return lightgbm.LGBMClassifier(**{"n_estimators": 6, "verbose": -1, "n_jobs": 1, **options})


def table(kind, marker=None):
    """With a marker, a fifth of the first column holds it, and those rows are of class 1."""
    random = np.random.default_rng(0)
    X = COLUMNS[kind](random, (800, 3))
    y = ((X - X.mean(axis=0)) / X.std(axis=0)) @ [1, 0.3, 0.3] + random.normal(0, 0.3, 800) > 0.5
    if marker is not None:
        gone = random.random(800) < 0.2
        X[gone, 0], y[gone] = marker, True
    return X, y.astype(int)


@pytest.mark.parametrize("marker", [-999, -1, 0])
@pytest.mark.parametrize("kind", ["normal", "counts", "amounts", "flags"])
def test_a_marker_of_missing_is_asked_about_and_then_honoured(kind, marker, tmp_path):
    X, y = table(kind, marker)
    model, rows = xgb(missing=marker).fit(X[:500], y[:500]), X[500:]
    model.save_model(tmp_path / "model.ubj")
    expected = certify(model, rows, threat=Box(0.05))
    for held_as in model.get_booster(), tmp_path / "model.ubj":
        with pytest.raises(ValueError, match=re.escape(f"load_booster(model, missing={marker})")):
            certify(held_as, rows, threat=Box(0.05))
        cert = certify(load_booster(held_as, missing=marker), rows, threat=Box(0.05))
        assert (cert.prediction == model.predict(rows)).all()
        assert (cert.verdict == expected.verdict).all()


@pytest.mark.parametrize("marker", [None, np.nan, -999])
@pytest.mark.parametrize("kind", COLUMNS)
def test_ordinary_tables_are_not_asked_about(kind, marker):
    """Not even where training took -999 for a number, if there are rows enough to show that."""
    X, y = table(kind, marker)
    model = xgb().fit(X[:500], y[:500])
    cert = certify(model.get_booster(), X[500:], threat=Choices(lambda row: []))
    assert (cert.prediction == model.predict(X[500:])).all()


def test_one_row_with_a_marker_is_enough():
    X, y = table("normal", -9999)
    with pytest.raises(ValueError, match="'x0' holds -9999"):
        min_distance(xgb(missing=-9999).fit(X, y).get_booster(), [[-9999, 0.1, 0.2]])


def test_a_zero_in_few_rows_is_asked_about_only_if_it_decides_a_label():
    X, y = table("normal", 0)
    model = xgb(missing=0).fit(X, y)
    booster, rows = model.get_booster(), X[X[:, 0] == 0][:6]
    assert (model.predict(rows) != (booster.inplace_predict(rows) > 0.5)).any()
    with pytest.raises(InputError, match="holds 0,"):
        certify(booster, rows, threat=Box(0.1))
    X, y = table("amounts")
    X[::7, 0] = np.nan
    model = xgb().fit(X, y)
    for row in X[X[:, 0] == 0][:20, None]:
        if (model.get_booster().inplace_predict(row, missing=0) > 0.5) == model.predict(row):
            cert = certify(model.get_booster(), row, threat=Box(0.1))
            assert cert.prediction == model.predict(row)


def test_minus_one_beside_nan_is_a_number():
    X, y = table("amounts")
    X[::50, 0], X[1::9, 0], y[1::9] = -1, np.nan, 1
    model = xgb().fit(X[:500], y[:500])
    cert = certify(model.get_booster(), X[500:600], threat=Box(0.1))
    assert (cert.prediction == model.predict(X[500:600])).all()


def test_a_number_too_large_for_a_raw_booster_is_bad_input():
    booster = xgb().fit(*table("normal")).get_booster()
    with pytest.raises(InputError, match=r"XGBoost rejects these rows: .*too large"):
        certify(booster, [[1e307, 0, 0]], threat=Box(0.1))


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        ("binary sigmoid:1 shift:3", "the field 'shift'"),
        ("multiclassova num_class:1 sigmoid:1", "does not fit num_class"),
        ("multiclass num_class:1", "does not fit num_class"),
    ],
)
def test_an_objective_of_lightgbm_that_is_not_understood(objective, message, tmp_path):
    X, y = table("normal")
    text = lgb().fit(X, y).booster_.model_to_string()
    (tmp_path / "model.txt").write_text(text.replace("binary sigmoid:1", objective))
    with pytest.raises(InputError, match=message):
        certify(tmp_path / "model.txt", X, threat=Box(0.1))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32"])
def test_a_witness_adds_a_category_in_the_type_of_training(dtype):
    codes = np.tile([3, 4, 5], 40).astype(dtype)
    X = pd.DataFrame({"g": pd.Categorical(codes)})
    model = xgb(enable_categorical=True).fit(X, codes == 4)
    rows = pd.DataFrame({"g": pd.Categorical(codes[:1])})
    cert = certify(model, rows, threat=Box(columns={"g": "any"}))
    assert cert.verdict.tolist() == ["broken"] and cert.witness["g"].tolist() == [4]
    assert model.predict(cert.witness).tolist() == [1]


def test_a_file_that_holds_its_estimators_marker_needs_no_option(tmp_path):
    X, y = table("normal", -999)
    model = xgb(missing=-999).fit(X, y)
    booster = model.get_booster().copy()
    booster.set_attr(scikit_learn='{"type": "XGBClassifier", "missing": -999}')
    booster.save_model(tmp_path / "model.json")
    cert = certify(tmp_path / "model.json", X, threat=Box(0.1))
    assert (cert.prediction == model.predict(X)).all()


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "int64"])
def test_whole_categories_keep_the_type_of_training(dtype, tmp_path):
    numbers, y = table("counts")
    X = pd.DataFrame({"a": numbers[:, 1], "g": pd.Categorical(numbers[:, 0].astype(dtype) + 3)})
    model = xgb(enable_categorical=True).fit(X, y)
    model.save_model(tmp_path / "model.json")
    threat = Box(columns={"a": 1, "g": {3: 4}})
    cert = certify(tmp_path / "model.json", X.astype({"g": int}), y, threat=threat)
    assert (cert.verdict == certify(model, X, y, threat=threat).verdict).all()


def test_a_frames_own_types_say_where_lightgbms_lists_belong(tmp_path):
    numbers, y = table("signs")
    X = pd.DataFrame(numbers + 1, columns=["k", "o", "a"]).astype(int)
    X["o"] = pd.Categorical(X["o"] + 5, ordered=True)
    model, path = lgb().fit(X, y, categorical_feature=["k"]), tmp_path / "model.txt"
    model.booster_.save_model(path)
    plain = X.astype(int)
    with pytest.raises(ValueError, match="'k' is categorical, but these rows suggest 'o'"):
        certify(path, plain, threat=Box(0.1))
    for held_as, rows in (path, X), (load_booster(path, categorical=["o"]), plain):
        assert (certify(held_as, rows, threat=Box(0.1)).prediction == model.predict(X)).all()


def test_columns_are_found_by_the_names_that_the_library_gave_them(tmp_path):
    X, y = table("normal")
    model = xgb().fit(pd.DataFrame(X), y)
    model.save_model(tmp_path / "model.json")
    cert = certify(tmp_path / "model.json", pd.DataFrame(X)[[2, 0, 1]], threat=Box(0.1))
    assert (cert.verdict == certify(model, X, threat=Box(0.1)).verdict).all()
    frame = pd.DataFrame(X, columns=["a b", "c", "d"])
    lgb().fit(frame, y).booster_.save_model(tmp_path / "model.txt")
    with pytest.raises(ValueError, match="same name to LightGBM"):
        certify(tmp_path / "model.txt", frame.assign(a_b=0), threat=Box(0.1))


def test_bad_options_are_refused():
    X, y = table("normal")
    theirs, other = xgb().fit(X, y), lgb().fit(X, y).booster_
    for model, options, message in [
        (theirs, {}, "a path or a Booster"),
        (theirs.get_booster(), {"missing": "NA"}, "must be a number"),
        (theirs.get_booster(), {"missing": np.inf}, "cannot stand for missing"),
        (other, {"missing": -999}, "cannot stand for missing"),
        (other, {"categorical": ["z"]}, "no column 'z'"),
        (other, {"categories": {0: "abc"}}, "list of different values"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            load_booster(model, **options)


def test_a_booster_for_each_fold_is_refused_by_name(tmp_path):
    X, y = table("normal")
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1}
    folds = lightgbm.cv(settings, lightgbm.Dataset(X, y), 2, nfold=2, return_cvbooster=True)
    folds["cvbooster"].save_model(tmp_path / "folds.json")
    for held_as in folds["cvbooster"], tmp_path / "folds.json":
        for prove in certify, min_distance:
            with pytest.raises(InputError, match=r"CVBooster.*each fold"):
                prove(held_as, X, threat=Box(0.1))


@pytest.fixture(scope="module")
def files():
    numbers, y = table("signs")
    X = pd.DataFrame({"a": numbers[:, 1], "g": pd.Categorical(numbers[:, 0].astype(int))})
    booster = xgb(n_estimators=1, max_depth=2, enable_categorical=True).fit(X, y).get_booster()
    text = lgb(n_estimators=2, num_leaves=3).fit(X, y).booster_.model_to_string()
    contents = {form: bytes(booster.save_raw(form)) for form in ("json", "ubj")}
    return X, {**contents, "txt": text.encode()}


@pytest.mark.parametrize("form", ["json", "ubj", "txt"])
def test_a_file_cut_at_any_byte_is_refused(form, files):
    content, library = files[1][form], "lightgbm" if form == "txt" else "xgboost"
    check_intact(library, content)
    # Other programs than LightGBM's Python package end their files ahead of the lists.
    whole = content.rstrip(), content.partition(b"pandas_categorical")[0].rstrip()
    for end in range(2, len(content)):
        if content[:end].rstrip() not in whole:
            with pytest.raises(InputError, match="cut short"):
                check_intact(library, content[:end])


@pytest.mark.parametrize("form", ["json", "ubj", "txt"])
def test_a_damaged_file_gets_an_answer_or_a_refusal(form, files, tmp_path):
    X, content, random = files[0][:5], files[1][form], np.random.default_rng(0)
    content = re.sub(rb"\ntree_sizes=.*", b"", content) if form == "txt" else content
    end = content.find(b"\n[metric") if form == "txt" else len(content)
    digits = list(re.finditer(rb"[\0-\7\d]" if form == "ubj" else rb"\d+", content[:end]))
    values = [b"\0", b"\3", b"\xff"] if form == "ubj" else [b"0", b"3", b"-1", b"2147483647", b""]
    refused = 0
    for place in random.choice(len(digits), 120):
        value, (start, stop) = values[random.integers(len(values))], digits[place].span()
        (tmp_path / "model").write_bytes(content[:start] + value + content[stop:])
        try:
            certify(tmp_path / "model", X, threat=Choices(lambda row: []))
        except InputError:
            refused += 1
    assert refused > 25


def test_unusual_files_that_are_whole_pass():
    X, y = table("normal")
    three = y + (X[:, 2] > 1)
    for model in (
        xgb(booster="gblinear", max_depth=None),
        xgb(multi_strategy="multi_output_tree"),
        xgb(tree_method="exact", gamma=3, max_depth=6, num_parallel_tree=2),
        xgb(booster="dart", min_child_weight=1000),
    ):
        for form in "json", "ubj":
            check_intact("xgboost", bytes(model.fit(X, three).get_booster().save_raw(form)))
    for model in (
        lgb(linear_tree=True),
        lgb(min_child_samples=1000),
        lgb(linear_tree=True, min_child_samples=1000),
        lgb(boosting_type="rf", subsample=0.6, subsample_freq=1, objective="multiclassova"),
        lgb(monotone_constraints=[1, 0, 0], interaction_constraints=[[0, 1], [2]]),
    ):
        text = model.fit(X, three).booster_.model_to_string()
        check_intact("lightgbm", text.encode())
        check_intact("lightgbm", text.replace("\n", "\r\n").encode())


@pytest.mark.parametrize("dtype", ["int64", "Int64", "uint64"])
def test_an_integer_that_xgboost_may_round_either_way_is_refused(dtype, tmp_path):
    start, step = 2**60, 2**37  # float32's step at that size
    X = pd.DataFrame({"time": start + step * np.arange(40).repeat(2) % (2 * step)}, dtype=dtype)
    model, path = xgb().fit(X, X.time > start), tmp_path / "model.json"
    model.save_model(path)
    near = pd.DataFrame({"time": [start + step // 2 + n for n in (-999, 999, 1)]}, dtype=dtype)
    same = Choices(lambda row: [])
    assert certify(path, near[:2], threat=same).prediction.tolist() == [0, 1]
    assert model.predict(near).tolist() == [0, 1, 1]
    assert model.predict(near.astype(float)).tolist() == [0, 1, 0]
    with pytest.raises(InputError, match=f"'time' holds {near.time[2]} in row 2"):
        certify(path, near, threat=same)
