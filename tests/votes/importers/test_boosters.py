import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from importer_twins import (
    COLOURS,
    SIZES,
    XGBOOST,
    assert_enumerated,
    assert_enumerated_frame,
    assert_mirrored,
    assert_verdicts,
    mixed,
    numbers,
)

from unswayed import Box, Choices, certify
from unswayed.columns import Table
from unswayed.votes.importers import import_model, saved_schema

TINY = (1e-35, -1e-35, float(np.float32(1e-35)), -float(np.float32(1e-35)), 1e-36, -1e-36, 1e-46)


def xgb(kind=xgboost.XGBClassifier, **options):
    return kind(**{"n_estimators": 6, "max_depth": 3, "n_jobs": 1, **options})


def lgb(**options):
    small = {"n_estimators": 6, "num_leaves": 6, "min_child_samples": 5, "min_data_per_group": 5}
    return lightgbm.LGBMClassifier(**{**small, "verbose": -1, "n_jobs": 1, **options})


ANY_CLASSES = {
    "xgboost": lambda: xgb(),
    "xgboost pruned": lambda: xgb(tree_method="exact", gamma=2, max_depth=6),
    "xgboost best first": lambda: xgb(grow_policy="lossguide", max_leaves=7, max_depth=0),
    "xgboost base score": lambda: xgb(base_score=0.83),
    "xgboost dart": lambda: xgb(booster="dart", rate_drop=0.5),
    "xgboost forest": lambda: xgb(xgboost.XGBRFClassifier),
    "xgboost zero is missing": lambda: xgb(missing=0),
    "xgboost marker": lambda: xgb(missing=-0.3),
    "lightgbm": lambda: lgb(),
    "lightgbm dart": lambda: lgb(boosting_type="dart", drop_rate=0.5),
    "lightgbm forest": lambda: lgb(boosting_type="rf", subsample=0.6, subsample_freq=1),
    "lightgbm zero is missing": lambda: lgb(zero_as_missing=True),
    "lightgbm missing is zero": lambda: lgb(use_missing=False),
}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", ANY_CLASSES)
def test_estimators_match_enumeration(kind, n_classes):
    X, y = numbers(n_classes, n_classes, 0.1)
    model = ANY_CLASSES[kind]().fit(X, y)
    assert_mirrored(model, X, extra=(*TINY, -0.3))
    assert_enumerated(model, X, y, extra=(0.0, -0.3))


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (xgb(objective="binary:logitraw"), 2),
        (xgb(objective="binary:hinge"), 2),
        (xgb(objective="multi:softmax"), 3),
        (lgb(objective="cross_entropy"), 2),
        (lgb(sigmoid=0.3), 2),
        (lgb(objective="multiclassova"), 3),
    ],
    ids=lambda value: str(getattr(value, "objective", value)),
)
def test_other_objectives_and_missing_values_first_met_at_prediction(model, n_classes):
    model.fit(*numbers(0, n_classes))
    X, y = numbers(1, n_classes, 0.1)
    assert_mirrored(model, X, extra=TINY)
    assert_enumerated(model, X, y)


@pytest.mark.parametrize(
    "options",
    [{}, {"base_score": 0.999}, {"booster": "dart", "rate_drop": 0.1, "n_estimators": 30}],
)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_xgboost_margins_are_within_the_stated_rounding(n_classes, options):
    X, y = numbers(0, n_classes, 0.1)
    y[:80] = 0  # unequal classes, so that each has its own intercept
    model = xgb(**{"n_estimators": 150, **options}).fit(X, y)
    subject = import_model(model, X)
    margins = model.predict(X, output_margin=True).reshape(len(X), -1)
    errors = subject.vote.scores(Table.read(X, subject.schema))
    errors[:, -margins.shape[1] :] -= margins
    assert np.ptp(errors, axis=1).max() <= subject.vote.rounding < 1e-3


def test_a_margin_that_the_sigmoid_rounds_to_a_tie_goes_as_predict_says():
    X, y = np.array([[0.0], [1.0]] * 20), np.array([0, 1] * 20)
    model = xgb(n_estimators=1, learning_rate=1e-8, base_score=0.5).fit(X, y)
    assert model.predict(X[:2], output_margin=True)[1] > 0 and model.predict(X[:2])[1] == 0
    assert certify(model, X[:2], threat=Box(0.1)).verdict[1] == "robust"
    assert certify(model, X[:2], y[:2], threat=Box(0.1)).verdict[1] == "broken"


def test_early_stopping_counts_only_the_trees_that_predict_uses(tmp_path):
    (X, y), held = numbers(), numbers(1)
    options = {"n_estimators": 100, "learning_rate": 0.9, "early_stopping_rounds": 20}
    model = xgb(**options).fit(X, y, eval_set=[held], verbose=False)
    booster = model.get_booster()
    model.save_model(tmp_path / "model.json")
    for held_as in model, tmp_path / "model.json":
        assert len(import_model(held_as, X).vote.roots) == model.best_iteration + 1
        assert_mirrored(held_as, X, model.predict)
    assert_mirrored(booster, X, lambda rows: booster.inplace_predict(rows) > 0.5)
    data = lightgbm.Dataset(X, y)
    booster = lightgbm.train(
        {"objective": "binary", "verbose": -1, "num_threads": 1, **options},
        data,
        valid_sets=[data.create_valid(*held)],
        keep_training_booster=True,
    )
    assert len(import_model(booster, X).vote.roots) == booster.best_iteration < booster.num_trees()
    assert_mirrored(booster, X, lambda rows: booster.predict(rows) > 0.5)


def save(model, path):
    if isinstance(model, xgboost.XGBClassifier):
        model.save_model(path)
        return model.get_booster()
    model.booster_.save_model(path)
    return model.booster_


FILES = [(xgb, "model.json"), (xgb, "model.ubj"), (lgb, "model.txt")]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("make", "name"), FILES)
def test_boosters_and_saved_files(make, name, n_classes, tmp_path):
    X, y = numbers(0, n_classes, 0.1)
    model = make().fit(X, y)
    for held_as in save(model, tmp_path / name), str(tmp_path / name):
        assert_enumerated(held_as, X, y, model.predict)
        cert = certify(held_as, X, y, threat=Choices(lambda row: []))
        assert ((cert.verdict == "robust") == (model.predict(X) == y)).all()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("make", "name"), FILES[1:])
def test_pandas_categoricals(make, name, n_classes, tmp_path):
    text, y = mixed(0, n_classes)
    X = text.astype({"the colour": "category", "size": "category"})
    options = {"enable_categorical": True, "max_cat_to_onehot": 1} if make is xgb else {}
    model = make(**options).fit(X, y)
    colours, sizes = [*COLOURS, np.nan], [*SIZES, np.nan]
    X["the colour"] = X["the colour"].cat.reorder_categories(COLOURS[::-1])
    if make is lgb or XGBOOST < (3, 3):  # later versions reject unseen categories
        colours, sizes = [*colours, "new"], [*sizes, 5]
        X["the colour"] = X["the colour"].cat.add_categories("new")
        X.loc[:3, "the colour"] = text.loc[:3, "the colour"] = "new"
    assert_enumerated_frame(model, X, y, colours, sizes)
    assert_enumerated_frame(save(model, tmp_path / name), X, y, colours, sizes, model.predict)

    schema = saved_schema(tmp_path / name)
    assert [column.categories for column in schema.columns] == [tuple(COLOURS), None, tuple(SIZES)]
    threat = Box(columns={"amount": 12.5, "the colour": "any"})
    expected = certify(model, X, y, threat=threat).verdict
    shuffled = text[["size", "amount", "the colour"]].assign(note="unused")
    objects = shuffled.astype(object).where(shuffled.notna(), None)
    for table in shuffled, objects, pl.DataFrame(objects.to_dict("list")):
        assert (certify(tmp_path / name, table, y, threat=threat).verdict == expected).all()


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_category_codes_in_an_array(library):
    rng = np.random.default_rng(0)
    X = np.stack([rng.choice([0, 1, 3, 40, 70], 300), rng.normal(size=300)], axis=1)
    y = (np.isin(X[:, 0], [1, 70]) + X[:, 1] > 0.5).astype(int)
    if library == "xgboost":
        model = xgb(enable_categorical=True, feature_types=["c", "q"]).fit(X, y)
    else:
        model = lgb().fit(X, y, categorical_feature=[0])
    codes = [0, 1, 2, 3, 40, 70, 71, 500, -1, 1.5, np.nan]
    X[: len(codes), 0] = codes
    subject = import_model(model, X)
    assert (subject.vote.predict(Table.read(X, subject.schema)) == model.predict(X)).all()
    kept = [model.predict(np.stack([np.full(300, code), X[:, 1]], axis=1)) == y for code in codes]
    cert = certify(model, X, y, threat=Box(columns={0: "any"}))
    assert (cert.verdict == np.where(np.all(kept, axis=0), "robust", "broken")).all()


def coded(library, **options):
    """Codes, a number, and codes that are never split. Code 2 and missing mean class 1."""
    rng = np.random.default_rng(0)
    X = np.stack([rng.choice([1, 2, 3, np.nan], 200), rng.normal(size=200), np.ones(200)], axis=1)
    y = (~np.isin(X[:, 0], [1, 3]) * 2 + X[:, 1] > 1).astype(int)
    if library == "lightgbm":
        return lgb().fit(X, y, categorical_feature=[0, 2]), X[X[:, 0] == 1]
    model = xgb(enable_categorical=True, feature_types=["c", "q", "c"], **options)
    return model.fit(X, y), X[X[:, 0] == 1]


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_fraction_is_not_an_unseen_code(library):
    model, X = coded(library)
    with pytest.raises(ValueError, match=r"category codes.*2\.5 is not one"):
        certify(model, X, threat=Box(columns={0: {1: 2.5}}))
    for unclear in -0.5, 2 - 1e-9:
        X[0, 0] = unclear
        with pytest.raises(ValueError, match=f"reads {unclear} as the code"):
            certify(model, X, threat=Box(0.1))


@pytest.mark.parametrize("marker", [-999, 0, 7])
def test_swaps_tell_the_marker_of_missing_from_an_unseen_code(marker):
    model, X = coded("xgboost", missing=marker, max_cat_to_onehot=9)
    for target in marker, 50:
        moved = np.column_stack([np.full(len(X), target), X[:, 1:]])
        cert = certify(model, X, threat=Box(columns={0: {1: target}}))
        assert_verdicts(
            cert, model.predict(moved) == cert.prediction, model.predict, cert.prediction
        )


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_column_of_codes_that_is_never_split_is_still_categorical(library):
    model, X = coded(library)
    assert set(certify(model, X, threat=Box(columns={2: "any"})).verdict) == {"robust"}


def test_lightgbm_reads_tiny_numbers_as_zero_only_in_dense_rows():
    X, y = np.repeat([[-1.0], [0.0], [1.0]], 9, axis=0), np.repeat([1, 0, 1], 9)
    model = lgb(n_estimators=20).fit(X, y)
    for wrap, verdict in (np.array, "robust"), (pd.DataFrame, "robust"), (pl.DataFrame, "broken"):
        assert model.predict(wrap([[-TINY[2]]]))[0] == (verdict == "broken")
        assert certify(model, wrap([[0.0]]), threat=Box(TINY[2])).verdict[0] == verdict
    with pytest.raises(ValueError, match="only from pandas"):
        certify(model, pl.DataFrame([["a"]]).cast(pl.Categorical), threat=Box(1))


def test_xgboost_with_categories_that_are_not_ascii(tmp_path):
    X, y = mixed()
    X["the colour"] = X["the colour"].replace("green", "grün").astype("category")
    model = xgb(enable_categorical=True).fit(X, y)
    subject = import_model(model, X)
    assert (subject.vote.predict(Table.read(X, subject.schema)) == model.predict(X)).all()
    with pytest.raises(ValueError, match="swaps column 'the colour' to 'new'"):
        certify(model, X, y, threat=Box(columns={"the colour": {"red": "new"}}))
    model.save_model(tmp_path / "model.ubj")
    if XGBOOST < (3, 4):
        with pytest.raises(ValueError, match="not ASCII"):
            certify(tmp_path / "model.ubj", X, y, threat=Box(1))
        return
    colours = [*X["the colour"].cat.categories, np.nan]
    X["the colour"] = X["the colour"].cat.reorder_categories(colours[-2::-1])
    threat = Box(columns={"the colour": "any"})
    swapped = (
        X.assign(**{"the colour": pd.Categorical([c] * len(X), colours[:-1])}) for c in colours
    )
    kept = np.all([model.predict(rows) == y for rows in swapped], axis=0)
    for held_as in model, tmp_path / "model.ubj":
        assert_verdicts(certify(held_as, X, y, threat=threat), kept, model.predict, y)


def test_lightgbm_rounds_large_integers_in_an_array_but_not_floats():
    X = 2**24 + np.repeat(np.arange(40), 5)[:, None]
    y = (X[:, 0] > 2**24 + 20).astype(int)
    model = lgb().fit(X.astype(float), y)
    assert (model.predict(X) != model.predict(X.astype(float))).any()
    cert = certify(model, X, threat=Box(1))
    for step in -1, 0, 1:
        for moved in X + step, X + float(step):
            assert (model.predict(moved) == cert.prediction)[cert.verdict == "robust"].all()
    assert (cert.verdict == "robust").mean() > 0.8


def test_trees_without_a_split():
    X, y = numbers(n_rows=9)
    for model in xgb(min_child_weight=100), lgb(min_child_samples=100):
        assert set(certify(model.fit(X, y), X, threat=Box(9)).verdict) == {"robust"}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lgb(linear_tree=True), "linear_tree"),
        (lgb(pred_early_stop=True), "pred_early_stop"),
        (xgboost.XGBClassifier(booster="gblinear", n_estimators=2, n_jobs=1), "gblinear"),
        (xgb(multi_strategy="multi_output_tree"), "multi_output_tree"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_mirrored_is_refused_by_name(model, message):
    X, y = numbers(0, 3)
    with pytest.raises(ValueError, match=message):
        certify(model.fit(X, y), X, y, threat=Box(0.1))


def test_regressors_and_broken_files_are_refused(tmp_path):
    X, y = numbers()
    with pytest.raises(ValueError, match="reg:squarederror"):
        certify(xgb(xgboost.XGBRegressor).fit(X, y).get_booster(), X, threat=Box(0.1))
    with pytest.raises(ValueError, match="regression"):
        certify(lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, y), 2), X, threat=Box(0.1))
    for make, name in FILES:
        save(make().fit(pd.DataFrame(X, columns=["a", "b"]), y), tmp_path / name)
        with pytest.raises(ValueError, match=r"lacks columns.*'b'"):
            certify(tmp_path / name, pd.DataFrame(X, columns=["a", "c"]), threat=Box(0.1))
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:900])
        with pytest.raises(ValueError, match=name):
            certify(tmp_path / name, X, threat=Box(0.1))


@pytest.mark.parametrize(
    ("make", "name", "field", "damage"),
    [
        (xgb, "model.json", '"left_children":[1,3', '"left_children":[1,1'),
        (xgb, "model.json", '"split_indices":[0', '"split_indices":[7'),
        (lgb, "model.txt", "left_child=", "left_child=0 "),
        (lgb, "model.txt", "split_feature=", "split_feature=9"),
        (lgb, "model.txt", "num_leaves=", "num_leafs="),
    ],
)
def test_damaged_trees_are_never_asked_to_predict(make, name, field, damage, tmp_path):
    X, y = numbers()
    path = tmp_path / name
    save(make().fit(X, y), path)
    path.write_text(path.read_text().replace(field, damage))
    with pytest.raises(ValueError, match=r"damaged|cannot read"):
        certify(path, X, threat=Box(0.1))


def test_a_marker_of_missing_that_is_also_a_category_code_is_refused():
    X, y = mixed()
    X = X.astype({"the colour": "category"})
    with pytest.raises(ValueError, match="missing=0 is also the code"):
        certify(xgb(enable_categorical=True, missing=0).fit(X, y), X, threat=Box(1))


def test_an_old_xgboost_is_refused_only_with_categories(monkeypatch):
    monkeypatch.setattr(xgboost, "__version__", "3.1.3")
    text, y = mixed(0, 2)
    X = text.astype({"the colour": "category", "size": "category"})
    with pytest.raises(ValueError, match=r"before version 3\.2"):
        certify(xgb(enable_categorical=True).fit(X, y), X, threat=Box())
    X, y = numbers(0, 2, 0.1)
    assert certify(xgb().fit(X, y), X, threat=Box()).proven_accuracy() == 1


@pytest.mark.parametrize("form", ["json", "ubj"])
def test_a_file_from_before_category_lists_is_refused(form, tmp_path):
    X, y = mixed()
    X = X.astype({"size": "category"}).drop(columns="the colour")
    content = xgb(enable_categorical=True).fit(X, y).get_booster().save_raw(form)
    old = {"json": b'version":[3,0,5]}', "ubj": b"version[#L" + (3).to_bytes(8) + b"i\3i\0i\5}"}
    (tmp_path / "old").write_bytes(content[: content.rindex(b"version")] + old[form])
    with pytest.raises(ValueError, match=r"before version 3\.1.*which category has which code"):
        certify(tmp_path / "old", X.astype(float), threat=Box(1))
