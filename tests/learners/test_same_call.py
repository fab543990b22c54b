"""The same constructor call, after edits that change labels or kinds: same answer or error."""

import io
import os
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from poisoning_twins import refit
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from unswayed import Box, GibbsClassifier, PartitionClassifier, StableMarginClassifier, certify
from unswayed.oracles import RobustTreeClassifier
from unswayed.runtime.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:No poison radius")

BUDGET = 3
EXAMPLES = int(os.environ.get("UNSWAYED_FUZZ_EXAMPLES", 30))
COLUMNS = ["size", "flag", "code", "remark", "note"]
LABELS = [(0, 1), (2, 10), (1, 3, 5), ("b", "d"), ("b", "d", "f"), (False, True), (7,)]
NEW_LABELS = [-1, 2, 4, 99, 1.0, True, "0", "01", "a", "c", "z"]
ODD_CELLS = [None, 0, 0.5, -1e30, True, "1", "1,5", "word"]


def rows(count, labels, seed):
    """Noisy, so that members differ. `remark` is empty, and `note` has just enough words."""
    rng = np.random.default_rng(seed)
    return [
        [
            round(place + rng.normal(0, 0.45), 2),
            bool(place == 0) ^ (rng.random() < 0.3),
            int(place + 9 if rng.random() < 0.6 else rng.integers(9, 12)),
            None,
            "seen" if row <= BUDGET else None,
            labels[place],
        ]
        for row, place in enumerate(np.arange(count) % len(labels))
    ]


def load(cells, how):
    """X and y as a user's own code would give them, with the types that pandas infers."""
    table = pd.DataFrame(cells, columns=[*COLUMNS, "label"], dtype=object)
    if how == "objects":
        return table[COLUMNS].infer_objects(), np.array(table["label"].tolist())
    table = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    return table[COLUMNS].astype({"code": "category"} if how == "category" else {}), table["label"]


def pipeline():
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(("passthrough", ["size"]), (encoder, ["code"]))
    return make_pipeline(columns, DecisionTreeClassifier(max_features=1))


def trusted(how):
    return load(rows(30, (0, 1, 2), seed=5), how)[0]


LEARNERS = {
    "partition": lambda how: PartitionClassifier(),
    "spread": lambda how: PartitionClassifier(spread=3),
    "trees": lambda how: PartitionClassifier(threat=Box(columns={"size": 0.05}), n_partitions=7),
    "pipeline": lambda how: PartitionClassifier(pipeline(), n_partitions=3),
    "own members": lambda how: PartitionClassifier(
        GibbsClassifier("stumps", beta=5), n_partitions=5
    ),
    "random threshold": lambda how: PartitionClassifier(threshold="random", random_state=3),
    "partition, reference": lambda how: PartitionClassifier(reference=trusted(how)),
    "margin": lambda how: StableMarginClassifier(reference=trusted(how)),
    "gibbs": lambda how: GibbsClassifier("stumps", threshold="random", random_state=1),
}


@cache
def clean(name, labels, how):
    cells = rows(42, labels, seed=0)
    model = LEARNERS[name](how).set_params(budget=BUDGET).fit(*load(cells, how))
    points = load(rows(60, labels, seed=1), how)[0]
    return cells, model, points, certify(model, points)


@st.composite
def edits(draw, cells):
    """The cost and the edited rows. Most edits keep to one kind, or all would end in errors."""
    n_added = draw(st.integers(0, 2))
    deleted = draw(st.sets(st.integers(0, 5), min_size=n_added == 0, max_size=2 - n_added // 2))
    added = [[*draw(st.sampled_from(cells))] for _ in range(n_added)]
    place = draw(st.sampled_from([0, 1, 2, 3, 4, 5, 5, 5, 5, 5]))
    for row in added:
        row[place] = draw(st.sampled_from(NEW_LABELS if place == 5 else ODD_CELLS))
    kept = [row for position, row in enumerate(cells) if position not in deleted]
    return len(deleted) + n_added, added + kept


@pytest.mark.parametrize("name", LEARNERS)
def test_an_edit_within_the_radius_gives_the_same_answer_or_an_error(name):
    seen = {"same": 0, "error": 0}

    @settings(max_examples=EXAMPLES, derandomize=True, deadline=None, database=None)
    @given(st.sampled_from(LABELS), st.sampled_from(["csv", "category", "objects"]), st.data())
    def check(labels, how, data):
        cells, model, points, certificates = clean(name, labels, how)
        cost, poisoned = data.draw(edits(cells))
        try:
            after = refit(model, *load(poisoned, how)).predict(points)
        except InputError:
            seen["error"] += 1
            return
        covered = certificates.poison_radius >= cost
        for label, answer in zip(certificates.prediction[covered], after[covered], strict=True):
            assert answer == label or answer == str(label)
        seen["same"] += covered.sum()

    check()
    assert seen["same"] > 30 and seen["error"] > 1


@pytest.mark.parametrize(
    "member", [None, RobustTreeClassifier(), DecisionTreeClassifier(max_features=1)]
)
@pytest.mark.parametrize("label", ["a", "c", "z"])
def test_a_row_with_a_new_label_changes_one_ballot(member, label):
    cells, threat = rows(60, ("b", "d", "f"), seed=0), member and Box(columns={"size": 0.1})
    columns = ["size", "code"]
    how = "csv" if isinstance(member, DecisionTreeClassifier) else "category"
    points = load(rows(60, "bdf", seed=1), how)[0][columns]

    def ballots(cells):
        X, y = load(cells, how)
        model = PartitionClassifier(member, n_partitions=15, threat=threat).fit(X[columns], y)
        return np.append(model.classes_, "none")[model.vote_.ballots(model._table(points))]

    changed = ballots(cells) != ballots([*cells, [*cells[0][:5], label]])
    assert changed.any(axis=0).sum() == 1


@pytest.mark.parametrize("spread", [1, 2])
@pytest.mark.parametrize("threat", [Box(), Box(0.1)])
def test_a_new_label_that_sorts_first_wins_a_tie(spread, threat):
    X, y = np.zeros((40, 1)), np.ones(40, int)
    model = PartitionClassifier(n_partitions=4, spread=spread, budget=1).fit(X, y)
    assert certify(model, X[:1], threat=threat).poison_radius[0] == 1
    declared = model.set_params(classes=[1, 2]).fit(X, y)
    assert certify(declared, X[:1], threat=threat).poison_radius[0] == 2
    model.set_params(classes=None)
    answers = {
        refit(model, np.vstack([X, [[x], [x + 1]]]), [*y, 0, 0]).predict([[99.0]])[0]
        for x in range(1, 30)
    }
    assert answers == {0, 1}


def test_a_word_in_a_category_of_numbers_changes_one_ballot():
    cells = rows(60, (0, 1), seed=0)
    points = load(rows(60, (0, 1), seed=1), "category")[0]
    models = [
        PartitionClassifier(budget=BUDGET).fit(*load(table, "category"))
        for table in (cells, [*cells, [9.0, True, "word", None, None, 0]])
    ]
    before, after = (model.vote_.ballots(model._table(points)) for model in models)
    assert (before != after).any(axis=0).sum() <= 1


def test_a_member_that_names_a_label_without_rows_is_an_error():
    class Seven(DecisionTreeClassifier):
        def predict(self, X):
            return np.full(len(X), 7)

    X, y = np.arange(60.0)[:, None], np.arange(60) % 2
    with pytest.raises(InputError, match="not among the classes"):
        PartitionClassifier(Seven(), n_partitions=3).fit(X, y).predict(X)
    model = PartitionClassifier(Seven(), n_partitions=3, classes=[0, 1, 7]).fit(X, y)
    assert (model.predict(X) == 7).all()
