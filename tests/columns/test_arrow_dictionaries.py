"""A null in an Arrow dictionary is missing, though pyarrow hands NumPy the last value for it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier

from unswayed import Box, Choices, certify
from unswayed.oracles import RobustTreeClassifier

THREAT = Box(columns={"amount": 0.5})


def rows(towns=("x", "y", "z")):
    """The last town is always class 1. Where the town is missing, the amount decides."""
    random = np.random.default_rng(0)
    codes, amount = random.integers(-1, 3, 200), random.normal(size=200)
    X = pd.DataFrame({"amount": amount, "town": pd.Categorical.from_codes(codes, towns)})
    return X, np.where(codes < 0, amount > 0, codes == 2).astype(int)


def in_arrow(X):
    return pa.table({name: pa.array(X[name]) for name in X})


def in_pandas_over_arrow(X):
    return in_arrow(X).to_pandas(types_mapper=pd.ArrowDtype)


@pytest.mark.parametrize("container", [in_arrow, in_pandas_over_arrow])
@pytest.mark.parametrize("threat", [THREAT, Box(columns={"town": "any"})])
def test_our_models_answer_as_on_a_pandas_categorical(container, threat):
    X, y = rows()
    model = RobustTreeClassifier(Box(0.01), max_depth=4).fit(X, y)
    right, found = (certify(model, own, y, threat=threat) for own in (X, container(X)))
    assert found.verdict.tolist() == right.verdict.tolist()
    assert "broken" in right.verdict[X.town.isna()]
    missing = (cert.to_frame().witness_town.isna() for cert in (right, found))
    pd.testing.assert_series_equal(*missing)
    refitted = RobustTreeClassifier(Box(0.01), max_depth=4).fit(container(X), y)
    assert refitted.predict(X).tolist() == model.predict(X).tolist()


def test_whole_categories_beside_a_null_stay_exact():
    X, y = rows([2**60, 2**60 + 1, 2**60 + 2])
    model = RobustTreeClassifier(Box(), max_depth=4).fit(X, y)
    assert model.predict(in_arrow(X)).tolist() == y.tolist()


@pytest.mark.parametrize("held_as", ["estimator", "file"])
def test_xgboost_keeps_its_own_answers(held_as, tmp_path):
    X, y = rows()
    model = given = xgboost.XGBClassifier(n_estimators=10, n_jobs=1, enable_categorical=True)
    model.fit(X, y)
    if held_as == "file":
        model.save_model(given := tmp_path / "model.json")
    answers = model.predict(in_arrow(X))
    kept = model.predict(in_arrow(X.assign(amount=X.amount + 0.5))) == answers
    assert not kept.all()
    step = Choices(lambda row: [{**row, "amount": row["amount"] + 0.5}])
    assert (certify(given, in_arrow(X), threat=step).verdict == "robust").tolist() == kept.tolist()
    cert = certify(given, in_arrow(X), threat=THREAT)
    assert cert.prediction.tolist() == answers.tolist()
    assert 0 < (cert.verdict == "robust").sum() == (kept & (cert.verdict == "robust")).sum()


def test_scikit_learn_is_refused_unless_it_reads_the_nulls_as_we_do():
    X, y = rows()
    model = HistGradientBoostingClassifier(max_iter=10, min_samples_leaf=2).fit(X, y)
    if (model.predict(in_arrow(X)) != model.predict(X)).any():
        with pytest.raises(ValueError, match="made-up rows differently"):
            certify(model, in_arrow(X), threat=THREAT)
    else:
        right, found = (certify(model, own, threat=THREAT) for own in (X, in_arrow(X)))
        assert found.verdict.tolist() == right.verdict.tolist()


@pytest.mark.parametrize("in_pandas", [False, True])
def test_a_null_label_is_an_error(in_pandas):
    X, labels = np.eye(3), ["no", "yes", "yes"]
    y = pa.chunked_array([pa.array(["no", None, "yes"]).dictionary_encode()])
    y = y.to_pandas(types_mapper=pd.ArrowDtype) if in_pandas else y
    with pytest.raises(ValueError, match=r"missing.* in row 1"):
        RobustTreeClassifier().fit(X, y)
    with pytest.raises(ValueError, match="missing in row 1"):
        certify(RobustTreeClassifier().fit(X, labels), X, y)
