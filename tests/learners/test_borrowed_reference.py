import numpy as np
import pytest
from poisoning_twins import mixed_table

from unswayed import Box, GibbsClassifier, PartitionClassifier, StableMarginClassifier, certify

X, y = mixed_table(400)
LEARNERS = [PartitionClassifier, StableMarginClassifier, GibbsClassifier]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    "rows",
    [slice(300), slice(40), slice(None), slice(240, 320)],
    ids=["all", "some", "more", "most"],
)
def test_a_reference_from_the_training_table_proves_no_radius(learner, rows):
    model = learner(budget=2, reference=X[rows].astype({"links": float}))
    with pytest.warns(UserWarning, match="no poison radius is above 0"):
        model.fit(X[:300], y[:300])
    for threat in Box(), Box(columns={"amount": 1}):
        assert certify(model, X[:20], threat=threat).poison_radius.max() == 0


def test_a_copy_of_a_table_of_duplicates_is_noticed():
    flags = y[:, None]
    with pytest.warns(UserWarning, match="reference is the training table"):
        model = PartitionClassifier(budget=2, spread=2, reference=flags.copy()).fit(flags, y)
    assert certify(model, flags).poison_radius.max() == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_values", [4, 100, 400, 2000])
def test_rows_that_recur_by_chance_or_as_poison_are_no_cause(n_values):
    rows = np.random.default_rng(0).integers(n_values, size=(600, 1))
    trusted, train = rows[:200], rows[190:]
    model = StableMarginClassifier(2, reference=trusted, classes=[0, 1])
    model.fit(train, train[:, 0] >= n_values / 2)
    assert certify(model, trusted).poison_radius.max() > 2
