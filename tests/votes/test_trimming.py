import numpy as np
import pytest

from unswayed import AgnosticRobustClassifier, Box, RobustBaggingClassifier, certify
from unswayed.oracles import RobustLinearClassifier

LINEAR = RobustLinearClassifier(time_limit=0, random_state=0)


@pytest.mark.parametrize(
    "model",
    [
        LINEAR,
        RobustBaggingClassifier(LINEAR, n_estimators=9, random_state=0),
        AgnosticRobustClassifier(n_estimators=3, random_state=0),
    ],
)
def test_witnesses_change_hardly_a_column_that_they_need_not(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 10))
    model.fit(X, X @ 0.7 ** np.arange(10) > 0)
    result = certify(model, X, threat=Box(0.5), time_limit=None)
    rows, columns = np.nonzero(result.changed)
    undone = result.witness[rows]
    undone[np.arange(len(rows)), columns] = X[rows, columns]
    assert (result.verdict == "broken").sum() > 100
    assert np.mean(model.predict(undone) != result.prediction[rows]) < 0.02
