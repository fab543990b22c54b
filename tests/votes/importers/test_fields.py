"""Versions, parameters and fields that the importers do not list are refused by name."""

import json
import pickle

import lightgbm
import numpy as np
import pytest
import sklearn
import xgboost
from importer_twins import XGBOOST, assert_enumerated, assert_verdicts, mixed, numbers
from sklearn import ensemble, linear_model, preprocessing, svm
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from unswayed import Box, Choices, certify
from unswayed.votes.importers import fields, lightgbm_fields, sklearn_fields, xgboost_fields


def xgb(**options):
    return xgboost.XGBClassifier(n_estimators=4, max_depth=2, n_jobs=1, **options)


def lgb(**options):
    return lightgbm.LGBMClassifier(n_estimators=4, max_depth=2, verbose=-1, n_jobs=1, **options)


def scaled():
    steps = make_pipeline(SimpleImputer(), preprocessing.RobustScaler())
    split = make_column_transformer((steps, [0]), (preprocessing.OneHotEncoder(), [1]))
    return make_pipeline(preprocessing.FunctionTransformer(), split, svm.LinearSVC())


def assert_refused(model, message, X=None):
    with pytest.raises(ValueError, match=message):
        certify(model, numbers()[0] if X is None else X, threat=Box(0.1))


@pytest.mark.parametrize(
    ("make", "part"),
    [
        (DecisionTreeClassifier, lambda model: model),
        (lambda: ensemble.RandomForestClassifier(2), lambda model: model),
        (lambda: ensemble.ExtraTreesClassifier(2), lambda model: model[1]),
        (lambda: ensemble.BaggingClassifier(n_estimators=2), lambda model: model[1]),
        (lambda: ensemble.AdaBoostClassifier(n_estimators=2), lambda model: model),
        (lambda: ensemble.GradientBoostingClassifier(n_estimators=2), lambda model: model[1][0]),
        (lambda: ensemble.GradientBoostingClassifier(n_estimators=2), lambda model: model.init_),
        (lambda: ensemble.HistGradientBoostingClassifier(max_iter=2), lambda model: model),
        (linear_model.LogisticRegression, lambda model: model),
        (lambda: svm.SVC(kernel="linear"), lambda model: model),
        (scaled, lambda model: model),
        (scaled, lambda model: model[0]),
        (scaled, lambda model: model[1]),
        (scaled, lambda model: model[1].transformers_[0][1][1]),
        (scaled, lambda model: model[1].transformers_[1][1]),
        (xgb, lambda model: model),
        (lgb, lambda model: model),
    ],
)
def test_a_new_attribute_is_named_but_does_not_matter_under_choices(make, part):
    X, y = numbers()
    model = make().fit(X, y)
    part(model).novelty_ = 1
    assert_refused(model, f"{type(part(model)).__name__} cannot be verified.*field 'novelty_'")
    assert certify(model, X[:3], threat=Choices(lambda row: [])).proven_accuracy() == 1


@pytest.mark.parametrize(
    ("module", "name", "field", "make"),
    [
        (sklearn_fields, "TREE_NODE", "missing_go_to_left", DecisionTreeClassifier),
        (sklearn_fields, "HISTOGRAM_NODE", "bitset_idx", ensemble.HistGradientBoostingClassifier),
        (lightgbm_fields, "_TREES", "shrinkage", lgb),
        (lightgbm_fields, "_TRAINING", "deterministic", lgb),
    ],
)
def test_a_field_that_the_installed_library_adds(module, name, field, make, monkeypatch):
    monkeypatch.setattr(module, name, getattr(module, name) - {field})
    assert_refused(make().fit(*numbers()), f"field '{field}'")


@pytest.mark.parametrize(("holder", "key"), [("model", "tree_info"), ("trees", "sum_hessian")])
def test_a_key_that_the_installed_xgboost_adds_or_drops(holder, key, monkeypatch):
    booster = xgb().fit(*numbers()).get_booster()
    monkeypatch.setitem(xgboost_fields._NEEDED, holder, {"gone"})
    assert_refused(booster, "lacks the field 'gone'")
    monkeypatch.setitem(xgboost_fields._KNOWN, holder, xgboost_fields._KNOWN[holder] - {key})
    assert_refused(booster, f"has the field '{key}'")


@pytest.mark.parametrize(
    ("name", "module", "make"),
    [
        ("scikit-learn", sklearn, linear_model.LogisticRegression),
        ("xgboost", xgboost, xgb),
        ("lightgbm", lightgbm, lgb),
    ],
)
def test_a_later_patch_passes_and_a_later_release_is_named(name, module, make, monkeypatch):
    X, y = numbers()
    model, (major, minor) = make().fit(X, y), fields.VERSIONS[name][1]
    monkeypatch.setattr(module, "__version__", f"{major}.{minor}.17")
    assert certify(model, X, threat=Box()).proven_accuracy() == 1
    for version in f"{major}.{minor + 1}.dev0", f"{major + 1}.0.0", "0.90":
        monkeypatch.setattr(module, "__version__", version)
        assert_refused(model, f'{name} {version} cannot.*install "{name}=={major}.{minor}')
    assert certify(model, X[:3], threat=Choices(lambda row: [])).proven_accuracy() == 1


def objects_of(value):
    if isinstance(value, dict):
        yield value
        for key, member in value.items():
            yield from objects_of(member) if key != "attributes" else ()
    elif isinstance(value, list) and value:
        yield from objects_of(value[-1])


def test_a_new_key_at_any_level_of_an_xgboost_file(tmp_path):
    X, y = mixed()
    X, path = X.astype({"the colour": "category"}), tmp_path / "model.json"
    booster = xgb(enable_categorical=True, booster="dart", rate_drop=0.5).fit(X, y).get_booster()
    booster.set_attr(owner="fraud team")
    saved = json.loads(booster.save_raw("json"))
    holders = list(objects_of(saved))
    assert len(holders) > 10
    for holder in holders:
        holder["novelty"] = "1"
        path.write_text(json.dumps(saved))
        assert_refused(path, "'novelty'", X)
        del holder["novelty"]
    path.write_text(json.dumps(saved))
    assert certify(path, X, threat=Box()).proven_accuracy() == 1
    path.write_text(json.dumps({**saved, "version": [9, 1, 0]}))
    assert_refused(path, r"xgboost 9\.1\.0", X)


@pytest.mark.parametrize("layout", ["3.2", "3.3", "3.4"])
def test_dart_files_of_each_layout_keep_their_weights_or_are_refused(layout, tmp_path):
    X, y = numbers()
    model, path = xgb(booster="dart", rate_drop=0.5).fit(X, y), tmp_path / "model.json"
    saved = json.loads(model.get_booster().save_raw("json"))
    holders = list(objects_of(saved))
    (weights,) = [holder.pop("weight_drop") for holder in holders if "weight_drop" in holder]
    (trees,) = [holder for holder in holders if "trees" in holder]
    plain = {"name": "gbtree", "model": trees}
    saved["learner"]["gradient_booster"] = {
        "3.2": {"name": "dart", "gbtree": plain, "weight_drop": weights},
        "3.3": {**plain, "weight_drop": weights},
        "3.4": {**plain, "model": {**trees, "weight_drop": weights}},
    }[layout]
    path.write_text(json.dumps({**saved, "version": [*fields.minor(layout), 0]}))
    if fields.minor(layout) <= XGBOOST:
        assert_enumerated(path, X, y, model.predict)
    else:
        assert_refused(path, rf"weight_drop.*Install version {layout}")


@pytest.mark.parametrize("layout", ["3.4", "3.5", "both"])
def test_text_categories_of_each_layout_keep_their_names_or_are_refused(layout, tmp_path):
    X, y = mixed()
    X["the colour"] = X["the colour"].astype("category")
    X = X.drop(columns="size")
    model, path = xgb(enable_categorical=True).fit(X, y), tmp_path / "model.json"
    saved = json.loads(model.get_booster().save_raw("json"))
    keys = {"3.4": ["values"], "3.5": ["utf8_bytes"], "both": ["values", "utf8_bytes"]}[layout]
    for entry in saved["learner"]["gradient_booster"]["model"]["cats"]["enc"]:
        text = entry.pop("utf8_bytes" if "utf8_bytes" in entry else "values")
        entry.update(dict.fromkeys(keys, text))
    path.write_text(json.dumps({**saved, "version": [3, 4 if layout == "3.4" else 5, 0]}))
    if layout == "both":
        assert_refused(path, "category list.*'values'", X)
    elif layout == "3.5" and XGBOOST < (3, 5):
        assert_refused(path, r"Install version 3\.5", X)
    else:
        swapped = X.assign(**{"the colour": X["the colour"].replace("red", "green")})
        kept = (model.predict(X) == y) & (model.predict(swapped) == y)
        cert = certify(path, X, y, threat=Box(columns={"the colour": {"red": "green"}}))
        assert 0 < kept.sum() < (model.predict(X) == y).sum()
        assert_verdicts(cert, kept, model.predict, y)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version=v4", "version=v5", "format is v5"),
        ("label_index=", "novelty=1\nlabel_index=", "'novelty'"),
        ("label_index=", "novelty\nlabel_index=", "'novelty'|damaged"),
        ("shrinkage=0.1", "novelty=1\nshrinkage=0.1", "'novelty'"),
        ("[boosting:", "[novelty: 1]\n[boosting:", "'novelty'"),
        ("decision_type=2", "decision_type=18", "decision_type, 18|damaged"),
    ],
)
def test_a_new_key_in_a_lightgbm_file(old, new, message, tmp_path):
    text = lgb().fit(*numbers()).booster_.model_to_string()
    (tmp_path / "model.txt").write_text(text.replace(old, new))
    assert_refused(tmp_path / "model.txt", message)


@pytest.mark.parametrize("name", ["num_iteration_predict", "start_iteration_predict", "contrib"])
def test_lightgbm_parameters_of_prediction_are_named(name):
    assert_refused(lgb().fit(*numbers()).set_params(**{name: 1}), f"{name}=1")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        xgb(eta=0.2, alpha=1, seed=1, nthread=1, silent=True, use_label_encoder=False),
        xgb(eval_metric="auc", monotone_constraints=(1, 0)).set_params(sample_type="weighted"),
        lgb(metric="auc", is_unbalance=True, feature_fraction=0.9, silent=True, eval_metric="auc"),
        lgb(monotone_constraints=[1, 0], pred_early_stop=False).set_params(lambda_l1=1),
        ensemble.RandomForestClassifier(9, oob_score=True, class_weight="balanced_subsample"),
        ensemble.GradientBoostingClassifier(n_estimators=3, subsample=0.5, n_iter_no_change=2),
        ensemble.HistGradientBoostingClassifier(max_iter=3, early_stopping=True, scoring="f1"),
        ensemble.BaggingClassifier(oob_score=True, bootstrap_features=True),
        linear_model.LogisticRegressionCV(Cs=2),
        linear_model.RidgeClassifierCV(store_cv_results=True),
        linear_model.SGDClassifier(average=True, early_stopping=True),
        svm.NuSVC(kernel="linear"),
        LinearDiscriminantAnalysis("eigen", "auto"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_options_of_training_are_no_reason_to_refuse(model):
    X, y = numbers()
    model = pickle.loads(pickle.dumps(model.fit(X, y)))
    assert np.array_equal(certify(model, X, threat=Box(0.1)).prediction, model.predict(X))
