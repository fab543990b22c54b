"""An audit of the caller's own models leaves them as they were."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from unswayed import Box, PartitionClassifier, certify
from unswayed.report import curves, run_audit, write_report

X = pd.DataFrame(np.random.default_rng(0).normal(size=(220, 2)).round(2), columns=["a", "b"])
y = (X["a"] + X["b"] > 0).astype(int)
TRAIN, TEST, OTHER = (X[:100], y[:100]), (X[100:120], y[100:120]), (X[120:], y[120:])
THREAT = Box(0.2)


def xgboost():
    return pytest.importorskip("xgboost").XGBClassifier(n_estimators=3, n_jobs=1)


def lightgbm():
    return pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1)


FITTED = {
    "ours": lambda: PartitionClassifier(budget=1, threat=THREAT).fit(*OTHER),
    "pipeline": lambda: make_pipeline(StandardScaler(), LogisticRegression()).fit(*OTHER),
    "without names": lambda: xgboost().fit(OTHER[0].to_numpy(), OTHER[1]),
    "xgboost's booster": lambda: xgboost().fit(*OTHER).get_booster(),
    "lightgbm's booster": lambda: lightgbm().fit(*OTHER).booster_,
}


def answers(model):
    return certify(model, X, threat=Box()).prediction.tolist()


def page_of(audit, folder):
    write_report(audit, folder / "audit.html")
    return (folder / "audit.html").read_text()


@pytest.mark.parametrize("make", FITTED.values(), ids=FITTED)
def test_a_fitted_model_is_audited_as_it_is(make, tmp_path):
    model = make()
    before = answers(model)
    audit = run_audit(*TRAIN, *TEST, threat=THREAT, budget=1, models={"own": model})
    page = page_of(audit, tmp_path)
    assert audit.defended.model is model
    assert "the own came already fitted" in page
    assert re.search(r"at \d\.\d{1,4} times the threat", page)
    assert answers(model) == before


def test_an_unfitted_model_is_cloned(tmp_path, monkeypatch):
    monkeypatch.setattr(curves, "ATTACKED_ROWS", 2)
    tree = DecisionTreeClassifier(random_state=0)
    audit = run_audit(*TRAIN, *TEST, threat=THREAT, budget=1, models={"own": tree}, time_limit=None)
    page = page_of(audit, tmp_path)
    assert not hasattr(tree, "tree_")
    assert np.array_equal(audit.defended.certificates.prediction, tree.fit(*TRAIN).predict(TEST[0]))
    assert "Proofs and attacks" in page
    assert "no time limit" in page


def test_a_model_cannot_take_the_ordinary_forests_name():
    with pytest.raises(ValueError, match="another name"):
        run_audit(*TRAIN, *TEST, threat=THREAT, models={"ordinary forest": LogisticRegression()})
