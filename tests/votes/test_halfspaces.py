from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from unswayed import Ball, Box, certify
from unswayed.columns import Schema, Table
from unswayed.votes.forest import Forest
from unswayed.votes.halfspaces import LinearMajority, LinearScores, term_starts
from unswayed.votes.majority import Majority, majority

SWAPS = {"c": "any", "d": {"p": ["q", None]}}
LISTABLE = [
    Box(2, columns=SWAPS, integers=True),
    Box((-2, 1), bounds=(-2, 3), integers=True),
    Box(2, columns=SWAPS, integers=True, max_changes=2),
    Ball(2.5, p=1, integers=True),
]
CONTINUOUS = [
    Box(0.7),
    Box(1.5, max_changes=1),
    Ball(1, p=1, bounds=(-1, 1)),
    Ball(1, p=2),
    Ball(1, p=2, bounds=(-0.5, 0.5)),
]


def table_of(X):
    return Table.read(X, Schema.infer(X))


def mixed_table(rng, n=12):
    frame = pd.DataFrame(rng.integers(-2, 3, (n, 2)).astype(float), columns=["a", "b"])
    frame.loc[0, "a"] = np.nan
    frame["c"], frame["d"] = rng.choice(["u", "v", None], n), rng.choice(["p", "q"], n)
    return table_of(frame)


def models(rng, table, count, n_classes, noise=0.7):
    shape = (term_starts(table.schema)[-1] + 1, n_classes)
    centre = rng.normal(size=shape)
    centre[-1] *= 3
    return [LinearScores(centre + noise * rng.normal(size=shape)) for _ in range(count)]


def all_points(region, row, axis):
    """The row's region as a table, with `axis(low, high)` as each number's values."""
    axes = []
    for column, n_codes in enumerate(region.table.schema.n_codes):
        x = region.points[row, column]
        if n_codes:
            axes.append(np.append(np.arange(n_codes), np.nan)[region.options(column)[row]])
        else:
            ends = region.low[row, column], region.high[row, column]
            axes.append([x] if np.isnan(x) else np.append(axis(*ends), x))
    points = np.array(list(product(*axes)))
    points = points[region.take(np.full(len(points), row)).contains(points)]
    return replace(region.table, points=points)


def whole_numbers(low, high):
    return np.arange(low, high + 1)


def compare(vote, region, axis, minimise=False):
    """Check a search against enumeration; return it, and the smallest gaps seen."""
    labels = vote.predict(region.table)
    result = vote.search(region, labels, np.inf, minimise=minimise)
    least = np.full(len(labels), np.nan)
    for row, label in enumerate(labels):
        scores = vote.scores(all_points(region, row, axis))
        gaps = np.delete((scores[:, [label]] - scores).min(axis=0), label)
        if result.holds[row]:
            assert (scores.argmax(axis=1) == label).all()
            assert (np.delete(result.gaps[row], label) <= gaps).all()
            least[row] = gaps.min() - np.delete(result.gaps[row], label).min()
    assert region.contains(result.points).all()
    moved = vote.predict(replace(region.table, points=result.points))
    assert np.array_equal(moved != labels, result.found)
    assert not (result.holds & result.found).any()
    return result, least[result.holds]


@pytest.mark.parametrize("threat", LISTABLE, ids=repr)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_one_model_matches_enumeration(threat, n_classes):
    rng = np.random.default_rng(n_classes)
    for _ in range(4):
        table = mixed_table(rng)
        region = threat.region(table).scaled(rng.choice([0, 0.5, 1, 1], len(table)))
        result, slack = compare(models(rng, table, 1, n_classes)[0], region, whole_numbers)
        assert (result.holds | result.found).all()
        assert (slack < 1e-9).all()


@pytest.mark.parametrize("threat", LISTABLE, ids=repr)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_exact_ties_are_decided(threat, n_classes):
    rng = np.random.default_rng(1)
    for _ in range(4):
        table = mixed_table(rng)
        vote = LinearScores(models(rng, table, 1, n_classes)[0].weights.round())
        for own_or_copy in (vote, replace(vote, rounding=1e-12)):
            result, _ = compare(own_or_copy, threat.region(table), whole_numbers)
            assert (result.holds | result.found).all()


@pytest.mark.parametrize("threat", CONTINUOUS, ids=repr)
def test_one_model_is_decided_on_real_numbers(threat):
    rng = np.random.default_rng(2)
    table = table_of(rng.normal(size=(30, 3)))
    for n_classes in (2, 4):
        vote = models(rng, table, 1, n_classes)[0]
        result, _ = compare(vote, threat.region(table), lambda a, b: np.linspace(a, b, 7))
        assert (result.holds | result.found).all()


def test_a_region_that_ends_on_the_boundary_follows_the_tie_rule():
    vote = LinearScores(np.array([[0, 1], [0, 0], [0, -0.3]]))
    x = np.array([[0.3], [np.nextafter(0.3, 1)]])
    table = table_of(x)
    assert vote.predict(table).tolist() == [0, 1]
    assert vote.search(Box((-1, 0)).region(table), np.array([0, 1]), 1).holds.tolist() == [1, 0]
    assert vote.search(Box((0, 1)).region(table), np.array([0, 1]), 1).holds.tolist() == [0, 1]


def test_a_copy_proves_nothing_within_its_rounding():
    vote = LinearScores(np.array([[0, 1], [0, 0], [0, -0.3]]), 1e-3, np.array([1e-2]))
    region = Box(0.1).region(table_of(np.array([[0.4035], [0.407]])))
    result = vote.search(region, np.array([1, 1]), 1)
    assert result.holds.tolist() == [False, True]
    assert not result.found.any()


def test_unbounded_ends_give_proofs_and_moderate_witnesses():
    vote = LinearScores(np.array([[0, 3.0], [0, 0], [0, -300]]))
    region = Box((0, np.inf)).region(table_of(np.array([[0.0], [200.0]])))
    for model in (vote, majority([vote] * 3, 2)):
        result = model.search(region, np.array([0, 1]), 1)
        assert result.holds.tolist() == [False, True]
        assert result.found[0] and 100 < result.points[0, 0] < 1e4


@pytest.mark.parametrize("threat", LISTABLE, ids=repr)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("nested", [False, True])
def test_majorities_match_enumeration(threat, n_classes, nested):
    rng = np.random.default_rng(3 + n_classes)
    table = mixed_table(rng, 10)
    members = [*models(rng, table, 11, n_classes), Forest.constant(np.eye(n_classes)[1])]
    if nested:
        members = [majority(members[start : start + 3], n_classes) for start in range(0, 12, 3)]
    vote = majority(members, n_classes)
    assert isinstance(vote, LinearMajority)
    vote.check(table.schema, n_classes)
    assert np.array_equal(vote.scores(table), Majority(tuple(members), n_classes).scores(table))
    for minimise in (False, True):
        result, slack = compare(vote, threat.region(table), whole_numbers, minimise)
        assert (result.holds | result.found).all()
        assert not minimise or (slack == 0).all()


@pytest.mark.parametrize("threat", CONTINUOUS, ids=repr)
def test_majorities_on_real_numbers(threat):
    rng = np.random.default_rng(4)
    table = table_of(rng.normal(size=(25, 3)))
    vote = majority(models(rng, table, 9, 2, noise=1.5), 2)
    result, _ = compare(vote, threat.region(table), lambda a, b: np.linspace(a, b, 7))
    assert (result.holds | result.found).mean() >= (0.7 if getattr(threat, "p", 1) == 2 else 1)


@pytest.mark.parametrize("radius", [1, np.inf])
def test_members_that_fail_in_different_places_make_a_robust_vote(radius):
    def above(sign, cut):
        return LinearScores(np.array([[0, sign], [0, 0], [0, -sign * cut]], float))

    region = Box(radius).region(table_of(np.zeros((1, 1))))
    vote = majority([above(1, -0.5), above(-1, 0.5), Forest.constant(np.eye(2)[1])], 2)
    assert vote.search(region, np.array([1]), 1).holds[0]
    assert not vote.search(region, np.array([1]), 0).holds[0]


def test_scores_do_not_depend_on_the_batch():
    rng = np.random.default_rng(5)
    table = table_of(rng.normal(size=(40, 70)))
    vote = models(rng, table, 1, 3)[0]
    alone = [vote.scores(table.take(np.array([row])))[0] for row in range(40)]
    assert np.array_equal(vote.scores(table), alone)


def test_check_refuses_malformed_arrays():
    rng = np.random.default_rng(6)
    table = mixed_table(rng)
    one = models(rng, table, 1, 2)[0]
    many = majority([one] * 3, 2)
    for broken in (
        replace(one, weights=one.weights[1:]),
        replace(one, weights=one.weights * np.nan),
        replace(one, rounding=-1.0),
        replace(one, rounding_slopes=np.ones(1)),
        replace(many, groups=np.array([0, 3])),
        replace(many, groups=np.array([1, 2])),
        replace(many, groups=np.array([], np.int64)),
    ):
        with pytest.raises(ValueError):
            broken.check(table.schema, 2)


def test_an_l1_budget_shared_by_whole_and_real_numbers_is_decided():
    vote = LinearScores(np.array([[0, 3.0], [0, 0], [0, 1], [0, 0], [0, 0]]))
    table = table_of(np.array([[1, 0.4], [1, 0.6], [1, 1.4]]))
    for model in (vote, replace(vote, rounding=1e-12)):
        region = Ball(1.5, p=1, integers=[0]).region(table)
        result = model.search(region, np.ones(3, int), np.inf)
        assert result.holds.tolist() == [False, True, True]
        assert result.found.tolist() == [True, False, False]
        assert region.contains(result.points).all()


@pytest.mark.parametrize("seed", range(8))
def test_majorities_are_sound_with_weights_of_any_size_and_unbounded_ends(seed):
    rng = np.random.default_rng(seed)
    table, sizes = table_of(rng.normal(size=(6, 2))), np.logspace(-2, 300, 15)
    members = [
        LinearScores(member.weights * 10.0 ** rng.integers(-5, 3, member.weights.shape))
        for member in models(rng, table, 7, 2 + seed % 2, noise=2)
    ]
    values = np.concatenate([-sizes, np.linspace(-6, 6, 25), sizes])
    region = Box([(0, np.inf), [0.3, np.inf][seed > 3]]).region(table)
    result, _ = compare(majority(members, 2 + seed % 2), region, values.clip)
    assert (result.holds | result.found).any()


@pytest.mark.parametrize(
    ("slopes", "x", "threat", "z"),
    [
        ([10, -1], [1e-171, 0], Ball(1e-170, p=2), [-1e-171, 0]),
        ([10, -1], [9e99, 0], Box(columns={1: (0, np.inf)}), [9e99, 1e200]),
        ([1, -1e-120], [1, 0], Box(columns={1: (0, np.inf)}), [1, 1e200]),
        ([10, -1], [1e200, 1e150], Box(columns={1: 1e202}), [1e200, 1e202]),
        ([1, 1], [9e99, 9e99], Ball(1.9e100, p=1), [-1e98, -1e98]),
        ([1, 1], [9e99, 9e99], Ball(1.3e100, p=2), [-1e98, -1e98]),
    ],
)
def test_tiny_and_huge_numbers_hide_no_attack(slopes, x, threat, z):
    model = LogisticRegression().fit(np.eye(2), [0, 1])
    model.coef_[:], model.intercept_[:] = slopes, 0
    assert model.predict([x, z]).tolist() == [1, 0]
    assert certify(model, [x], threat=threat).verdict != "robust"
