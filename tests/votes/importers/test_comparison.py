"""The comparison of scores on made-up rows, by itself: the lists of known fields are off."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
import xgboost
from importer_twins import SKLEARN, mixed, numbers
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from unswayed import Box, certify, min_distance
from unswayed.columns import Schema, Table
from unswayed.votes.importers import (
    comparison,
    fields,
    import_model,
    made_up,
    mirroring,
    sklearn_trees,
    steps,
    xgboost_trees,
)
from unswayed.votes.opaque import Opaque

MODELS = {
    "forest": lambda: ensemble.RandomForestClassifier(4, max_depth=3, random_state=0),
    "histograms": lambda: ensemble.HistGradientBoostingClassifier(max_iter=4, max_depth=2),
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=4, max_depth=2, n_jobs=1),
    "lightgbm": lambda: lightgbm.LGBMClassifier(n_estimators=4, max_depth=2, verbose=-1, n_jobs=1),
}
REFUSED = "imported copy.*no proof would hold"


@pytest.fixture(autouse=True)
def no_lists(monkeypatch):
    for name in "require_known", "require_version":
        monkeypatch.setattr(fields, name, lambda *_: None)


@pytest.fixture
def corrupt(monkeypatch):
    """Changes every copy from now on, as a misread field would."""
    copy_foreign = mirroring._copy_foreign

    def install(change):
        def corrupted(model, given):
            copy = copy_foreign(model, given)
            return replace(copy, vote=change(copy.vote))

        monkeypatch.setattr(mirroring, "_copy_foreign", corrupted)

    return install


def with_cell(vote, name, place, change):
    array = getattr(vote, name).copy()
    array[place] = change(array[place])
    return replace(vote, **{name: array})


def assert_refused(model, X, message=REFUSED):
    with pytest.raises(ValueError, match=message):
        certify(model, X[:1], threat=Box(0.1))


@pytest.mark.parametrize("held_as", ["estimator", "booster", "file", "pipeline"])
def test_dart_without_the_weights_of_its_trees(held_as, monkeypatch, tmp_path):
    X, y = numbers()
    model = MODELS["xgboost"]().set_params(booster="dart", rate_drop=0.5).fit(X, y)
    model.save_model(tmp_path / "model.json")
    model = {
        "estimator": model,
        "booster": model.get_booster(),
        "file": tmp_path / "model.json",
        "pipeline": make_pipeline(StandardScaler().fit(X), model),
    }[held_as]
    certify(model, X[:1], threat=Box(0.1))
    monkeypatch.setattr(xgboost_trees, "_tree_weights", lambda learner: None)
    assert_refused(model, X, "scores .* made-up rows differently")
    with pytest.raises(ValueError, match="made-up rows"):
        min_distance(model, X[:1])


def channels(codes):
    """An amount, whose limit is lower in the third of four channels."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random(400), rng.choice(codes, 400)])
    return X, (X[:, 0] > np.where(X[:, 1] == codes[2], 0.5, 0.8)).astype(int)


@pytest.mark.skipif(SKLEARN < (1, 10), reason="trees take categories since scikit-learn 1.10")
@pytest.mark.parametrize("codes", [(0, 1, 2, 3), (110, 220, 330, 440)])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "kind", [DecisionTreeClassifier, ExtraTreeClassifier, ensemble.RandomForestClassifier]
)
def test_categorical_trees_read_as_numeric(kind, seed, codes, monkeypatch):
    X, y = channels(codes)
    model = kind(categorical_features=[1], max_features=None, random_state=seed).fit(X, y)
    monkeypatch.setattr(sklearn_trees, "category_sets", lambda *_: {})
    monkeypatch.setattr(sklearn_trees, "codings", lambda _: {})
    assert_refused(model, X)


@pytest.mark.parametrize("threshold", [0.0, -np.inf, np.nan])
def test_splits_by_set_read_as_numeric(threshold, corrupt):
    X, _ = channels((0, 1, 2, 3))
    model = MODELS["lightgbm"]().fit(X, X[:, 1] == 2, categorical_feature=[1])
    corrupt(
        lambda vote: replace(
            vote,
            threshold=np.where(vote.category_set < 0, vote.threshold, threshold),
            category_set=np.full_like(vote.category_set, -1),
        )
    )
    assert_refused(model, X)


def test_a_model_whose_own_codes_are_ignored(monkeypatch):
    X, y = channels((1, 2, 3, 4))
    model = MODELS["histograms"]().set_params(categorical_features=[1]).fit(X, y)
    copy_sklearn = mirroring.copy_sklearn
    monkeypatch.setattr(mirroring, "copy_sklearn", lambda m: replace(copy_sklearn(m), codings={}))
    assert_refused(model, X)


@pytest.mark.parametrize("kind", MODELS)
def test_any_one_threshold_that_is_a_float_off_and_any_one_leaf(kind, corrupt):
    X, y = numbers()
    model = MODELS[kind]().fit(X, y)
    vote = import_model(model, X).vote
    for node in np.flatnonzero(vote.feature >= 0)[::2]:
        for way in -np.inf, np.inf:
            moved = np.nextafter(vote.threshold[node], way)
            corrupt(lambda v, node=node, to=moved: with_cell(v, "threshold", node, lambda _: to))
            assert_refused(model, X)
    for row in np.unique(vote.left[vote.feature < 0])[::2]:
        corrupt(lambda v, row=row: with_cell(v, "values", (row, 1), lambda value: value + 1e-4))
        assert_refused(model, X)


@pytest.mark.parametrize("kind", MODELS)
def test_the_way_of_missing_values_that_no_row_holds(kind, corrupt):
    X, y = numbers()
    model = MODELS[kind]().fit(X, y)
    corrupt(lambda vote: with_cell(vote, "missing_left", vote.roots[-1], np.logical_not))
    assert_refused(model, X)


@pytest.mark.parametrize("code", range(4))
def test_one_category_on_the_wrong_side(code, corrupt):
    X, y = mixed()
    X = X.astype({"the colour": "category"})
    model = MODELS["histograms"]().fit(X, y)
    corrupt(lambda vote: with_cell(vote, "category_sets", (0, 0), lambda bits: bits ^ (1 << code)))
    assert_refused(model, X)


@pytest.mark.parametrize("place", [0, 2, -1])
def test_one_weight_of_a_linear_model_whose_columns_differ_in_size(place, corrupt):
    X, y = numbers()
    model = LogisticRegression().fit(X, y)
    model.coef_ *= [1e-7, 1e7]
    corrupt(lambda vote: with_cell(vote, "weights", (place, 1), lambda w: w * (1 + 1e-9)))
    assert_refused(model, X)


def test_a_step_that_is_misread(monkeypatch):
    X, y = numbers()
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    monkeypatch.setattr(steps.Scaling, "affine", np.array([1 / model[0].scale_, [0, 0]]))
    assert_refused(model, X)


def test_a_foreign_member_of_a_vote_proves_nothing(corrupt):
    X, y = numbers()
    member = Opaque(MODELS["forest"]().fit(X, y), np.arange(2))
    table = Table.read(X[:20], Schema.infer(X))
    region, labels = Box(0.01).region(table), member.predict(table)
    assert member.search(region, labels, 1.0).holds.any()
    corrupt(lambda vote: replace(vote, values=vote.values * 1.001))  # no label changes
    assert not member.search(region, labels, 1.0).holds.any()


def test_made_up_rows_reach_every_leaf_of_a_deep_tree():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((600, 8)) < 0.1, np.nan, rng.normal(size=(600, 8)))
    model = DecisionTreeClassifier(random_state=0).fit(X, rng.integers(2, size=600))
    domain = made_up.Domain(np.zeros(8, int), np.zeros(8, bool), np.ones(8, bool))
    points = made_up.around_splits(import_model(model, X).vote, domain, 1000, 0)
    assert model.get_depth() > 12 and set(model.apply(points)) >= set(model.apply(X))


def test_the_rows_are_bounded_and_a_large_forest_is_sampled_in_every_tree(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 4)), rng.integers(2, size=600)
    model, asked = ensemble.RandomForestClassifier(60, random_state=0).fit(X, y), []
    predict_proba = ensemble.RandomForestClassifier.predict_proba
    monkeypatch.setattr(
        ensemble.RandomForestClassifier,
        "predict_proba",
        lambda self, X: asked.append(X) or predict_proba(self, X),
    )
    vote = import_model(model, X).vote
    assert len(asked[0]) * 60 <= comparison.MAX_VISITS < 60 * len(vote.feature)
    for thresholds in np.split(np.where(vote.feature < 0, np.inf, vote.threshold), vote.roots[1:]):
        assert np.isin(thresholds, asked[0]).sum() >= 5


def test_a_forest_that_rejects_missing_values_despite_its_tags():
    X, y = numbers()
    model = MODELS["forest"]().set_params(monotonic_cst=[1, 0]).fit(X, y)
    assert certify(model, X, threat=Box()).proven_accuracy() == 1
