import numpy as np
import pandas as pd
import pytest
from importer_twins import (
    COLOURS,
    SIZES,
    SKLEARN,
    assert_enumerated,
    assert_enumerated_frame,
    assert_mirrored,
    assert_verdicts,
    mixed,
    numbers,
)
from sklearn import ensemble, linear_model, svm
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from unswayed import Box, Choices, certify
from unswayed.votes.importers import import_model

SMALL = {"n_estimators": 6, "max_depth": 4}
TREES = {
    "tree": (DecisionTreeClassifier(max_depth=5), 0.1),
    "pruned best-first tree": (DecisionTreeClassifier(max_leaf_nodes=20, ccp_alpha=0.005), 0.0),
    "extra tree": (ExtraTreeClassifier(max_depth=6), 0.1),
    "random forest": (ensemble.RandomForestClassifier(**SMALL), 0.1),
    "pure even forest": (ensemble.RandomForestClassifier(4), 0.0),
    "extra trees": (ensemble.ExtraTreesClassifier(**SMALL), 0.1),
    "boosting": (ensemble.GradientBoostingClassifier(**SMALL), 0.0),
    "boosting from zero": (ensemble.GradientBoostingClassifier(**SMALL, init="zero"), 0.0),
    "histograms": (ensemble.HistGradientBoostingClassifier(max_iter=6), 0.1),
    "histograms stopped early": (
        ensemble.HistGradientBoostingClassifier(learning_rate=0.9, early_stopping=True),
        0.0,
    ),
    "bagging": (ensemble.BaggingClassifier(n_estimators=7, max_features=1, max_samples=50), 0.1),
    "adaboost": (
        ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=7),
        0,
    ),
}
LINEAR = [
    linear_model.LogisticRegression(),
    linear_model.RidgeClassifier(),
    linear_model.SGDClassifier(random_state=0),
    linear_model.Perceptron(random_state=1, eta0=0.3712),
    svm.LinearSVC(fit_intercept=False),
    LinearDiscriminantAnalysis(),
]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", TREES)
def test_trees_match_enumeration(kind, n_classes):
    model, missing = TREES[kind]
    X, y = numbers(n_classes, n_classes, missing)
    y = np.array(["a", "b", "c"])[y]
    model = clone(model).set_params(random_state=0).fit(X, y)
    assert_mirrored(model, X)
    assert_enumerated(model, X, y)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", LINEAR, ids=lambda model: type(model).__name__)
def test_linear_models_match_their_corners(model, n_classes, dtype):
    X, y = numbers(1, n_classes)
    X = (X + 0.013).astype(dtype)
    assert_enumerated(clone(model).fit(X, y), X, y)


def test_a_linear_kernel_and_sparse_weights():
    X, y = numbers()
    assert_enumerated(svm.SVC(kernel="linear").fit(X, y), X, y)
    assert_enumerated(linear_model.LogisticRegression().fit(X, y).sparsify(), X, y)


def test_a_float32_sum_that_rounds_to_the_other_class_is_not_proven():
    model = linear_model.LogisticRegression().fit(*numbers())
    model.coef_, model.intercept_ = np.float32([[1, 1]]), np.float32([-(2**24)])
    X = np.float32([[2**24, 2]])
    assert model.predict(np.float32([[2**24, 0.5]])) == 0
    assert certify(model, X, [1], threat=Box([0, 1.5])).verdict[0] != "robust"


@pytest.mark.parametrize("n_classes", [2, 3])
def test_histogram_boosting_with_categories(n_classes):
    X, y = mixed(0, n_classes)
    X = X[["amount", "size", "the colour"]].astype({"the colour": "category"})
    model = ensemble.HistGradientBoostingClassifier(max_iter=8, categorical_features=[1, 2])
    colours, sizes = [*COLOURS, "new", np.nan], [*SIZES, 5, np.nan]
    assert_enumerated_frame(model.fit(X, y), X, y, colours, sizes)


def by_category(kind, **options):
    return kind(**{"categorical_features": [0, 2], "max_depth": 5, "random_state": 0, **options})


BY_CATEGORY = {
    "sets": (2, lambda: by_category(DecisionTreeClassifier)),
    "hashes": (3, lambda: by_category(ExtraTreeClassifier)),
    "forest": (2, lambda: by_category(ensemble.RandomForestClassifier, n_estimators=5)),
    "extra trees": (3, lambda: by_category(ensemble.ExtraTreesClassifier, n_estimators=5)),
}
needs_categories = pytest.mark.skipif(SKLEARN < (1, 10), reason="new in scikit-learn 1.10")


@needs_categories
@pytest.mark.parametrize("missing", [0.0, 0.1])
@pytest.mark.parametrize("kind", BY_CATEGORY)
def test_trees_with_categories(kind, missing):
    n_classes, make = BY_CATEGORY[kind]
    X, y = mixed(0, n_classes, missing)
    X = X.astype({"the colour": "category"}) if missing else X
    colours, sizes = [*COLOURS, "new", np.nan], [*SIZES, 5, np.nan]
    assert_enumerated_frame(make().fit(X, y), X, y, colours, sizes)


@needs_categories
@pytest.mark.parametrize(
    "make",
    [
        lambda: by_category(DecisionTreeClassifier),
        lambda: by_category(ensemble.ExtraTreesClassifier, n_estimators=3),
        lambda: ensemble.AdaBoostClassifier(by_category(ExtraTreeClassifier), n_estimators=3),
        lambda: ensemble.BaggingClassifier(by_category(FewClasses), 3, max_samples=150),
    ],
)
def test_many_categories_in_an_array_that_each_member_numbers_in_its_own_way(make):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(200, size=400) * 1.5, rng.random(400), np.arange(400) % 3])
    y = (X[:, 0] % 7 / 7 + X[:, 1] + (X[:, 2] == 1) > 1.3).astype(int)
    model, rows = make().set_params(random_state=0).fit(X, y), X[:60]
    swapped, values = np.tile(rows, (201, 1)), (np.arange(201) * 1.5).tolist()
    swapped[:, 0] = np.repeat(values, 60)
    kept = (model.predict(swapped).reshape(-1, 60) == y[:60]).all(axis=0)
    cert = certify(model, rows, y[:60], threat=Box(columns={0: dict.fromkeys(values, values)}))
    assert_verdicts(cert, kept, model.predict, y[:60])
    kept = [model.predict(np.column_stack([X[:, :2], np.full(400, v)])) == y for v in range(4)]
    robust = certify(model, X, y, threat=Box(columns={2: "any"})).verdict == "robust"
    assert (robust == np.all(kept, axis=0)).all()


def test_bagging_whose_members_miss_a_class():
    X, y = numbers(0, 4)
    model = ensemble.BaggingClassifier(FewClasses(), 9, max_samples=5, random_state=0).fit(X, y)
    assert any(len(tree.classes_) < 4 for tree in model.estimators_)
    assert_mirrored(model, X)


class FewClasses(DecisionTreeClassifier):
    """Without sample weights, bagging fits each member on its own rows only."""

    def fit(self, X, y):
        return super().fit(X, y)


def test_a_lone_tree_is_a_ballot_and_pure_leaves_share_rows():
    X, y = numbers()
    X += np.random.default_rng(0).random(X.shape) / 100
    assert import_model(DecisionTreeClassifier(max_depth=2).fit(X, y), X).vote.is_ballot
    assert len(import_model(ensemble.RandomForestClassifier(3).fit(X, y), X).vote.values) == 2


def test_searches_and_frozen_models_are_unwrapped():
    X, y = numbers()
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [1, 3]}, cv=2)
    with pytest.raises(ValueError, match=r"GridSearchCV.*best_estimator_"):
        certify(search, X, threat=Box(0.1))
    assert_enumerated(FrozenEstimator(search.fit(X, y)), X, y)


def test_a_forest_of_one_class_is_robust():
    X, _ = numbers()
    model = ensemble.RandomForestClassifier(2).fit(X, np.ones(len(X)))
    assert set(certify(model, X, threat=Box(5)).verdict) == {"robust"}


class Cautious(ensemble.RandomForestClassifier):
    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.9).astype(int)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (KNeighborsClassifier(), "KNeighborsClassifier"),
        (svm.SVC(), "SVC.*linear kernel"),
        (Cautious(3), "Cautious.*overrides RandomForestClassifier.predict"),
        (ensemble.BaggingClassifier(svm.LinearSVC(), 2), "BaggingClassifier.*LinearSVC"),
        (
            ensemble.AdaBoostClassifier(linear_model.RidgeClassifier(), n_estimators=2),
            "AdaBoost.*Ridge",
        ),
        (
            ensemble.GradientBoostingClassifier(**SMALL, init=linear_model.LogisticRegression()),
            "init, LogisticRegression",
        ),
    ],
)
def test_what_cannot_be_mirrored_is_refused_by_name_but_takes_choices(model, message):
    X, y = numbers()
    with pytest.raises(ValueError, match=message):
        certify(model.fit(X, y), X, y, threat=Box(0.1))
    cert = certify(model, X, y, threat=Choices(lambda row: [-row]))
    right = (model.predict(X) == y) & (model.predict(-X) == y)
    assert ((cert.verdict == "robust") == right).all()


def test_bad_models_and_rows_get_clear_errors():
    X, y = numbers()
    with pytest.raises(NotFittedError):
        certify(DecisionTreeClassifier(), X, threat=Box(0.1))
    with pytest.raises(TypeError, match=r"LinearRegression.*not a fitted classifier"):
        certify(linear_model.LinearRegression().fit(X, y), X, threat=Box(0.1))
    for model in DecisionTreeClassifier(), linear_model.RidgeClassifier():
        with pytest.raises(ValueError, match="more than one target"):
            certify(model.fit(X, np.stack([y, 1 - y], axis=1)), X, threat=Box(0.1))
    with pytest.raises(ValueError, match=r"X has 1 features.*expecting 2"):
        certify(DecisionTreeClassifier().fit(X, y), X[:, :1], threat=Box(0.1))


def test_bagging_whose_trees_see_different_numbers_of_columns():
    X, y = numbers()
    model = ensemble.BaggingClassifier(n_estimators=3, max_features=1, random_state=0).fit(X, y)
    model.set_params(n_estimators=6, max_features=2, warm_start=True).fit(X, y)
    assert_enumerated(model, X, y)


def test_a_linear_model_whose_weights_were_set_by_hand():
    model = linear_model.LogisticRegression()
    model.coef_, model.intercept_, model.classes_ = np.ones((1, 2)), np.zeros(1), np.arange(2)
    cert = certify(model, [[0.1, 0.0], [0.3, 0.0]], threat=Box(0.1))
    assert cert.verdict.tolist() == ["broken", "robust"]


@pytest.mark.parametrize("model", [DecisionTreeClassifier(), linear_model.LogisticRegression()])
def test_a_pandas_categorical_of_flags_that_is_read_as_numbers(model):
    X, y = numbers()
    frame = pd.DataFrame({"a": X[:, 0], "flag": pd.Categorical(X[:, 1] > 0)})
    model, plain, threat = clone(model).fit(frame, y), frame.astype(float), Box(columns={"a": 0.2})
    verdicts = certify(model, frame, threat=threat).verdict
    assert set(verdicts) == {"robust", "broken"}
    assert (verdicts == certify(model, plain, threat=threat).verdict).all()
