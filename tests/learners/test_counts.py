"""The counts that settle labels and kinds against enumeration, and declaring them instead."""

from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from poisoning_twins import mixed_table
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import unswayed as u
from unswayed import Box, Choices, certify
from unswayed.columns import Column, Schema
from unswayed.learners.kind_counts import KindCounts, spelling_radius
from unswayed.learners.label_counts import class_set_radius
from unswayed.learners.spelling import is_word
from unswayed.runtime.errors import InputError

X, y = mixed_table(300)
CERTIFYING = [u.PartitionClassifier, u.StableMarginClassifier, u.GibbsClassifier]


def assert_accepted_neighbours_agree(tables, radius_of, outcome_of):
    """Tables are counts of rows, so the edits between two are their L1 distance."""
    accepted = {}
    for table in tables:
        try:
            accepted[table] = radius_of(np.array(table))
        except InputError:
            continue
    counts, radii = np.array(list(accepted)), np.array(list(accepted.values()))
    outcomes = np.array([outcome_of(table) for table in counts])
    near = np.abs(counts[:, None] - counts).sum(axis=2) <= radii[:, None]
    assert not (near & (outcomes[:, None] != outcomes)).any()
    return accepted


@pytest.mark.parametrize("budget", [1, 2, 3])
def test_no_accepted_table_within_the_cap_has_other_labels(budget):
    accepted = assert_accepted_neighbours_agree(
        (sizes for sizes in product(range(12), range(7), range(5), range(4)) if any(sizes)),
        lambda sizes: class_set_radius(np.flatnonzero(sizes), sizes[sizes > 0], budget),
        lambda sizes: (sizes > 0) @ [1, 2, 4, 8],
    )
    assert accepted[11, budget + 1, 0, 0] == budget and accepted[2, 2, 2, 0] == 1
    assert accepted[8, 1, 0, 0] == 0 and (8, 6, 1, 0) not in accepted


@pytest.mark.parametrize("budget", [1, 3])
def test_no_accepted_table_within_the_cap_has_another_kind(budget):
    def radius(counts):
        schema = Schema((Column("c", ("word",) if counts[1] else None),))
        return KindCounts(*counts[:, None], np.zeros(1, bool)).radii(schema, budget, None)[0]

    accepted = assert_accepted_neighbours_agree(
        product(range(9), repeat=3), radius, lambda counts: counts[1] > 0
    )
    assert accepted[0, 0, 8] == accepted[0, budget + 1, 8] == budget
    assert accepted[8, 0, 0] == 8 and (0, budget, 8) not in accepted


@pytest.mark.parametrize("reach", [1, 3, np.inf])
def test_no_accepted_table_within_the_cap_spells_its_numbers_otherwise(reach):
    def radius(counts):
        if spelling_radius(*counts, reach) < 0:
            raise InputError
        return min(spelling_radius(*counts, reach), reach)

    assert_accepted_neighbours_agree(product(range(1, 12), range(12)), radius, lambda n: n[1] > 0)


def test_what_a_reader_may_take_for_a_number_is_no_word():
    numbers = [" 1", "+1.", "-.5e3", "1,5", "1.234,56", "1,234", "1 000", "TRUE", "007", 2, None]
    assert not any(map(is_word, numbers))
    assert all(map(is_word, ["", "-", "+", "?", "e5", "4+", "10.0.0.1", "2020-01-01", "yes"]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", CERTIFYING)
def test_an_ordinary_table_certifies_at_the_budget_with_nothing_declared(learner):
    table = X.assign(empty=np.nan, unused=pd.Series(dtype="string"))
    model = learner(budget=3).fit(table, np.array(["no", "yes"])[y])
    assert model.max_radius_ == 3 and certify(model, table).proven_accuracy(poison=3) > 0.8
    model.set_params(classes=["yes", "no"]).fit(X, np.array(["no", "yes"])[y])
    assert model.max_radius_ >= 250 and certify(model, X).poison_radius.max() > 3


@pytest.mark.parametrize(
    "make",
    [
        *CERTIFYING,
        u.CoverGibbsClassifier,
        u.PublicRandomnessClassifier,
        lambda **options: u.PublicRandomnessClassifier(LogisticRegression(), **options),
    ],
)
def test_declared_classes_are_the_classes(make):
    numbers = X[["links"]]
    model = make(classes=range(3, -1, -1), random_state=0).fit(numbers, 2.0 * y + 1)
    assert model.classes_.tolist() == [0, 1, 2, 3] and model.score(numbers, 2 * y + 1) > 0.6
    with pytest.raises(InputError, match="y holds 5 in row 1, which is not among"):
        model.fit(numbers, 5 * y)
    for classes in "ab", [], [0, 0, 1], [0, "a"], [0, np.nan], [[0, 1]]:
        with pytest.raises(InputError, match="classes must be"):
            make(classes=classes).fit(numbers, y)


@pytest.mark.parametrize("learner", [u.StableMarginClassifier, u.GibbsClassifier])
def test_a_rare_third_class_stops_and_a_small_second_one_warns(learner):
    with pytest.raises(InputError, match=r"Only 2 of the rows have a label in \[5\].*classes="):
        learner().fit(X, [5, 5, *y[2:]])
    with pytest.warns(UserWarning, match="No poison radius is above 6, though budget=10"):
        learner().fit(X, np.arange(300) < 7)


def test_a_fixed_threshold_refuses_a_third_class_and_so_needs_no_cap_at_the_budget():
    model = u.GibbsClassifier(budget=2, threshold=0.3).fit(X, y)
    assert model.max_radius_ == 149
    with pytest.raises(InputError, match="needs two classes"):
        model.fit(X, np.arange(300) % 3)


@pytest.mark.parametrize("learner", CERTIFYING)
def test_labels_that_one_row_may_have_made_text(learner):
    with pytest.raises(InputError, match="classes="):
        learner().fit(X, ["oops", *map(str, y[1:])])
    with pytest.raises(InputError, match="numbers written as text"):
        learner().fit(X, np.array(["2", "10"])[y])
    as_text, as_numbers = learner().fit(X, y.astype(str)), learner().fit(X, y)
    assert (as_text.predict(X).astype(int) == as_numbers.predict(X)).all()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["?", *map(str, range(299))], r"299 of its cells are numbers and 1 are words.*'\?'"),
        (["True", "False"] * 150, "300 of its cells are numbers"),
        (["word"] * 10 + [None] * 290, "only 10 of its cells are filled"),
    ],
)
def test_text_that_poison_may_have_made_stops_unless_declared(frame, cells, message):
    table = frame({"links": X["links"].to_numpy(), "c": cells})
    with pytest.raises(InputError, match=f"Column 'c'.*{message}.*category.*fixed_kinds"):
        u.PartitionClassifier().fit(table, y)
    assert u.PartitionClassifier(fixed_kinds=True).fit(table, y).max_radius_ == np.inf
    pandas = frame is pd.DataFrame
    listed = table.astype({"c": "category"}) if pandas else table.cast({"c": pl.Categorical})
    assert u.PartitionClassifier().fit(listed, y).max_radius_ == 300


@pytest.mark.parametrize("spread", [1, 2])
@pytest.mark.parametrize(
    "threat", [Box(), Box(columns={"amount": 1}), Choices(lambda row: [{"links": 1}])]
)
def test_the_cap_is_saved_and_holds_on_every_path(spread, threat, tmp_path):
    model = u.PartitionClassifier(budget=3, spread=spread).fit(X, y)
    assert certify(model, X[:20], threat=threat).poison_radius.max() > 2
    model.max_radius_ = 2.0
    u.save(model, tmp_path / "model")
    for capped in u.load(tmp_path / "model"), make_pipeline(model):
        assert certify(capped, X[:20], threat=threat).poison_radius.max() == 2
