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
from sklearn import ensemble
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)

import unswayed
from unswayed import Box, Choices, certify
from unswayed.votes.importers import import_model

MODELS = {
    "forest": lambda: ensemble.RandomForestClassifier(5, max_depth=4, random_state=0),
    "boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=6, random_state=0),
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=6, max_depth=3, n_jobs=1),
    "lightgbm": lambda: lightgbm.LGBMClassifier(n_estimators=6, verbose=-1, n_jobs=1),
    "linear": LogisticRegression,
}
CATEGORIES = ["the colour", "size"]
EVERY_COLOUR, EVERY_SIZE = [*COLOURS, "new", np.nan], [*SIZES, 5, np.nan]


def forest():
    return MODELS["forest"]()


def columns(encoder, **options):
    numeric = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    return make_column_transformer((encoder, CATEGORIES), (numeric, ["amount"]), **options)


@pytest.mark.parametrize("kind", ["forest", "xgboost", "lightgbm"])
@pytest.mark.parametrize(
    "steps",
    [
        lambda: [StandardScaler()],
        lambda: [MinMaxScaler((-3, 7), clip=True), "passthrough", SimpleImputer()],
        lambda: [
            SimpleImputer(add_indicator=True),
            RobustScaler(),
            MaxAbsScaler(),
            SelectKBest(k=3),
        ],
    ],
)
def test_thresholds_are_pulled_back_to_the_last_float(steps, kind):
    X, y = numbers(0, 3, 0.1)
    model = make_pipeline(*steps(), MODELS[kind]()).fit(X, y)
    assert_mirrored(model, X, extra=[-1e30, 1e30])
    assert_enumerated(model, X, y)


@pytest.mark.parametrize("sparse_threshold", [0, 1])
@pytest.mark.parametrize("kind", MODELS)
def test_one_hot_pipelines_in_raw_columns(kind, sparse_threshold):
    X, y = mixed(0, 3)
    X["day"], X["note"] = pd.Timestamp(0), "dropped"
    encoder = OneHotEncoder(handle_unknown="ignore")
    model = make_pipeline(columns(encoder, sparse_threshold=sparse_threshold), MODELS[kind]())
    assert_enumerated_frame(model.fit(X, y), X[X.columns[::-1]], y, EVERY_COLOUR, EVERY_SIZE)


@pytest.mark.parametrize("kind", ["forest", "xgboost", "linear"])
def test_sparse_rows_through_a_scaler(kind):
    X, y = mixed(missing=0.0)
    encoder = OneHotEncoder(handle_unknown="ignore"), CATEGORIES
    split = make_column_transformer(encoder, remainder="passthrough", sparse_threshold=1)
    model = make_pipeline(split, StandardScaler(with_mean=False), MODELS[kind]())
    assert_enumerated_frame(model.fit(X, y), X, y, EVERY_COLOUR, EVERY_SIZE)


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize("kind", ["boosting", "linear"])
@pytest.mark.parametrize(
    ("encoder", "colours", "sizes"),
    [
        (OneHotEncoder(drop="first"), [*COLOURS, np.nan], SIZES),
        (
            OneHotEncoder(max_categories=3, drop="first", handle_unknown="infrequent_if_exist"),
            EVERY_COLOUR,
            EVERY_SIZE,
        ),
        (OrdinalEncoder(encoded_missing_value=-1), [*COLOURS, np.nan], SIZES),
        (  # unseen categories become NaN, which these models reject
            OrdinalEncoder(
                handle_unknown="use_encoded_value", unknown_value=np.nan, encoded_missing_value=9
            ),
            [*COLOURS, np.nan],
            SIZES,
        ),
        (
            make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()),
            [*COLOURS, np.nan],
            [*SIZES, np.nan],
        ),
        (make_pipeline(TargetEncoder(), MinMaxScaler()), EVERY_COLOUR, EVERY_SIZE),
    ],
)
def test_any_reaches_exactly_what_predict_accepts(encoder, colours, sizes, kind):
    X, y = mixed()
    np.random.seed(0)  # the target encoder shuffles
    model = make_pipeline(columns(encoder), MODELS[kind]()).fit(X, y)
    assert_enumerated_frame(model, X, y, colours, sizes)


def test_a_swap_to_a_category_that_predict_rejects_is_an_error():
    X, y = mixed()
    model = make_pipeline(columns(OneHotEncoder()), forest()).fit(X, y)
    with pytest.raises(ValueError, match="swaps column 'the colour' to 'new'"):
        certify(model, X, y, threat=Box(columns={"the colour": {"red": ["tan", "new"]}}))


def test_categories_that_reach_a_model_which_encodes_them_itself():
    X, y = mixed()
    X = X.astype(dict.fromkeys(CATEGORIES, "category"))
    scaler = StandardScaler(), make_column_selector(dtype_include="number")
    split = make_column_transformer(scaler, remainder="passthrough").set_output(transform="pandas")
    for last in ensemble.HistGradientBoostingClassifier(max_iter=6), MODELS["lightgbm"]():
        model = make_pipeline(split, last).fit(X, y)
        assert_enumerated_frame(model, X, y, EVERY_COLOUR, EVERY_SIZE)


def test_other_containers_give_the_same_verdicts():
    X, y = mixed(missing=0.0)
    encoder = OneHotEncoder(handle_unknown="ignore"), [0, 2]
    model = make_pipeline(make_column_transformer(encoder, (MinMaxScaler(), slice(1, 2))), forest())
    threat = Box(10, columns={0: "any"})
    expected = certify(model.fit(X, y), X, y, threat=threat).verdict
    for rows in X.to_numpy(), pl.DataFrame(X.to_dict("list")):
        cert = certify(model.fit(rows, y), rows, y, threat=threat)
        assert (cert.verdict == expected).all() and type(cert.witness) is type(rows)


def test_booleans_and_an_imputer_of_a_marker():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"flag": rng.random(80) < 0.5, "word": rng.choice(["a", "b", "?"], 80)})
    y = (X["flag"] & (X["word"] != "b")).to_numpy()
    words = make_pipeline(
        SimpleImputer(missing_values="?", strategy="most_frequent"), OneHotEncoder()
    )
    split = make_column_transformer((OneHotEncoder(), ["flag"]), (words, ["word"]))
    model = make_pipeline(split, forest()).fit(X, y)
    for name, values in ("flag", [False, True]), ("word", ["a", "b", "?"]):
        kept = np.all([model.predict(X.assign(**{name: value})) == y for value in values], axis=0)
        cert = certify(model, X, y, threat=Box(columns={name: "any"}))
        assert (cert.verdict == np.where(kept, "robust", "broken")).all()


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize("kind", ["xgboost", "linear"])
def test_proofs_on_float32_rows_hold_in_both_types(kind, as_frame):
    X, y = numbers(0, 2, 0.1)
    wrap = pd.DataFrame if as_frame else np.asarray
    X = X.astype(np.float32)
    model = make_pipeline(SimpleImputer(), StandardScaler(), MODELS[kind]()).fit(wrap(X), y)
    cert = certify(model, wrap(X), y, threat=Box([0.15, 0.0]))
    robust = cert.verdict == "robust"
    for dtype in np.float32, np.float64:
        for step in -0.1, 0, 0.1:
            assert (model.predict(wrap((X + np.array([step, 0])).astype(dtype))) == y)[robust].all()
    assert robust.mean() > 0.4 and (cert.verdict == "unknown").mean() < 0.1


def test_a_step_that_works_in_place_leaves_the_rows_alone():
    X, y = numbers()
    model = make_pipeline(StandardScaler(copy=False), forest()).fit(X.copy(), y)
    before = X.copy()
    assert_enumerated(model, X, y, lambda rows: model.predict(rows.copy()))
    assert (before == X).all()


@pytest.mark.parametrize(
    ("step", "last", "message"),
    [
        (PCA(), forest(), "step PCA"),
        (Normalizer(), forest(), "step Normalizer"),
        (KNNImputer(), forest(), "step KNNImputer"),
        (
            make_column_transformer((FunctionTransformer(np.abs), [0])),
            forest(),
            "FunctionTransformer",
        ),
        (SimpleImputer(missing_values=0), forest(), "SimpleImputer replaces 0"),
        (MinMaxScaler(clip=True), LogisticRegression(), "MinMaxScaler.*clip"),
        (make_pipeline(MinMaxScaler(), OrdinalEncoder()), forest(), "already scaled"),
        (
            make_column_transformer((OrdinalEncoder(), [0]), (MinMaxScaler(), [0])),
            forest(),
            "both as a number and as a category",
        ),
    ],
)
def test_other_steps_are_refused_by_name(step, last, message):
    X, y = numbers()
    with pytest.raises(ValueError, match=message):
        certify(make_pipeline(step, last).fit(X, y), X, y, threat=Box(0.1))


def words(*cells):
    return np.array(cells, object)[:, None]


def one_hot():
    return OneHotEncoder(handle_unknown="ignore", sparse_output=False)


@pytest.mark.parametrize("wrap", [np.asarray, lambda X: pd.DataFrame(X, dtype=object)])
@pytest.mark.parametrize(
    "steps",
    [
        lambda: [one_hot(), forest()],
        lambda: [OrdinalEncoder(), forest()],
        lambda: [SimpleImputer(strategy="constant"), one_hot(), forest()],
        lambda: [
            SimpleImputer(missing_values=None, strategy="most_frequent", add_indicator=True),
            one_hot(),
            forest(),
        ],
        lambda: [ensemble.HistGradientBoostingClassifier(max_iter=9, categorical_features=[0])],
    ],
)
def test_none_as_missing(steps, wrap):
    model = make_pipeline(*steps()).fit(wrap(words(*["a", "b", None] * 30)), [0, 0, 1] * 30)
    for cells in ("a", "b"), ("a", "b", None):  # whether or not the rows show the spelling
        X = wrap(words(*cells))
        for rule, kept in ("any", []), ({"a": None, "b": "a"}, [1, 2]):
            cert = certify(model, X, threat=Box(columns={0: rule}))
            expected = np.isin(range(len(X)), kept)
            assert_verdicts(cert, expected, model.predict, cert.prediction)


@pytest.mark.parametrize(
    ("trained", "given"),
    [((None, np.nan), ("a",)), ((None,), (np.nan,)), ((np.nan,), (None,)), ((), (None, np.nan))],
)
def test_none_is_not_taken_for_nan(trained, given):
    X = words("a", "b", *trained)
    model = make_pipeline(one_hot(), forest()).fit(X, np.arange(len(X)))
    with pytest.raises(ValueError, match="marks missing cells with None"):
        certify(model, words(*given), threat=Box(columns={0: "any"}))


def test_none_in_a_column_of_numbers():
    X, y = numbers(0, 2, 0.1)
    model, threat = make_pipeline(StandardScaler(), forest()).fit(X, y), Box(0.1)
    expected, objects = certify(model, X, y, threat=threat), np.where(np.isnan(X), None, X)
    assert (certify(model, objects, y, threat=threat).verdict == expected.verdict).all()


@pytest.mark.parametrize("scalers", [[], [MaxAbsScaler()]])
@pytest.mark.parametrize("kind", ["xgboost", "lightgbm"])
def test_witnesses_at_and_beside_zero_in_sparse_rows(kind, scalers):
    X = pd.DataFrame({"word": "a", "amount": np.repeat([-50.0, 0, 50], 30)})
    y = np.repeat([1, 0, 1], 30)
    split = make_column_transformer(
        (OneHotEncoder(), ["word"]), remainder="passthrough", sparse_threshold=1
    )
    model = make_pipeline(split, *scalers, MODELS[kind]()).fit(X, y)
    cert = certify(model, X, y, threat=Box(50))
    assert_verdicts(cert, np.zeros(len(X), bool), model.predict, y)


def test_choices_take_any_pipeline():
    texts, y = ["buy now", "see you", "buy this", "see this"], [1, 0, 1, 0]
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, y)
    cert = certify(model, texts, y, threat=Choices(lambda text: [text + " see see see"]))
    assert cert.verdict.tolist() == ["broken", "robust"] * 2


@pytest.mark.parametrize("name", ["RobustTreeClassifier", "RobustLinearClassifier"])
def test_our_estimator_behind_steps_needs_a_threat_in_raw_units(name):
    X, y = mixed()
    X["size"] = X["size"].astype("category")
    last = getattr(unswayed.oracles, name)(threat=Box(0.05), random_state=0)
    scaler = StandardScaler(), ["amount"]
    split = make_column_transformer(scaler, remainder="passthrough").set_output(transform="pandas")
    model = make_pipeline(split, last).fit(X, y)
    with pytest.raises(ValueError, match="no threat of its own"):
        certify(model, X, y)
    assert_enumerated_frame(model, X, y, EVERY_COLOUR, EVERY_SIZE)
    assert import_model(make_pipeline("passthrough", last).fit(X, y), X).threat == Box(0.05)


def test_nothing_fitted_on_the_training_rows_may_precede_a_poisoning_learner():
    X, y = numbers()
    learner = unswayed.PartitionClassifier(budget=1)
    model = make_pipeline(StandardScaler(), learner).fit(X, y)
    for threat in Box(0.1), Choices(lambda row: []):
        with pytest.raises(ValueError, match=r"StandardScaler.*inside PartitionClassifier"):
            certify(model, X, y, threat=threat)
    assert certify(make_pipeline(learner).fit(X, y), X, y).poison_radius.max() > 0
    search = GridSearchCV(learner, {"budget": [1, 2]}, cv=2).fit(X, y)
    assert certify(search, X, y).poison_radius.max() == 0


def test_a_zero_that_an_imputer_stores_in_sparse_rows_is_not_missing_to_xgboost():
    X, y = mixed()
    X.loc[:40, "amount"], y[:40] = 0.0, 0
    encoder = OneHotEncoder(handle_unknown="ignore"), CATEGORIES
    split = make_column_transformer(encoder, remainder="passthrough", sparse_threshold=1)
    imputer = SimpleImputer(strategy="constant", fill_value=0)
    model = make_pipeline(split, imputer, MODELS["xgboost"]()).fit(X, y)
    assert_enumerated_frame(model, X[30:], y[30:], EVERY_COLOUR, EVERY_SIZE)


@pytest.mark.parametrize("name", ["RobustBaggingClassifier", "AgnosticRobustClassifier"])
def test_our_ensembles_behind_a_scaler(name):
    X, y = numbers(n_rows=60)
    last = getattr(unswayed, name)(threat=Box(0.05), random_state=0)
    assert_enumerated(make_pipeline(StandardScaler(), last).fit(X, y), X, y)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.HistGradientBoostingClassifier(max_iter=6),
        xgboost.XGBClassifier(n_estimators=6, base_score=0.4, enable_categorical=True, n_jobs=1),
        make_pipeline(
            make_column_transformer((OneHotEncoder(), [0]), (SimpleImputer(), [1])), forest()
        ),
    ],
    ids=["histograms", "xgboost", "one-hot"],
)
def test_polars_categories_with_nulls(model):
    X, y = mixed()
    rows = pl.DataFrame(X.astype(object).where(X.notna(), None).to_dict("list"))
    only_enums = isinstance(model, xgboost.XGBClassifier) and XGBOOST >= (3, 3)
    kind = pl.Enum(COLOURS) if only_enums else pl.Categorical
    rows = rows.drop("size").cast({"the colour": kind})
    model.fit(rows, y)
    swapped = (rows.with_columns(pl.lit(c, kind).alias("the colour")) for c in [*COLOURS, None])
    kept = (model.predict(pl.concat(swapped)).reshape(-1, len(y)) == y).all(axis=0)
    threat = Box(columns={"the colour": {c: [*COLOURS, None] for c in [*COLOURS, None]}})
    cert = certify(model, rows, y, threat=threat)
    assert (cert.verdict == np.where(kept, "robust", "broken")).all()
