import pickle
import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from twins import around

from unswayed import Ball, Box, Choices, certify
from unswayed.oracles import RobustTreeClassifier
from unswayed.oracles.tree.bins import MISSING, Bins
from unswayed.oracles.tree.growing import Growth, Rows, grow_tree
from unswayed.oracles.tree.nodes import as_forest

KINDS = ["a", "b", "c", None]


def kept_by(model, X, y):
    return certify(model, X, y).verdict == "robust"


def messy_table(random, n_rows, n_classes):
    numbers = random.integers(0, 12, (n_rows, 2)) / 4
    numbers[random.random(numbers.shape) < 0.15] = np.nan
    X = pd.DataFrame(numbers, columns=["u", "v"])
    X["kind"] = pd.Categorical(random.choice(np.array(KINDS), n_rows), KINDS[:3])
    return X, random.permutation(np.arange(n_rows) % n_classes), random.integers(1, 9, n_rows) / 4


def best_stump_by_trying_all(X, y, weights, offsets, swap, moves):
    """Each candidate is the rows that are surely left, and those that are surely right."""
    sides = []
    for name, (down, up) in offsets.items():
        x = X[name].to_numpy()
        low, high = x + np.where(moves, down, 0), x + np.where(moves, up, 0)
        ends = np.concatenate([low, high, [99.0]])
        for cut, to_left in product(around(ends[np.isfinite(ends)]), [False, True]):
            missing = np.isnan(x)
            sides.append(((high <= cut) | missing & to_left, (low > cut) | missing & (not to_left)))
    for goes_left in product([False, True], repeat=len(KINDS)):
        left, stays = np.array(goes_left)[X["kind"].cat.codes], ~(moves & (swap == "any"))
        sides.append((left & stays, ~left & stays))
    classes = np.unique(y)
    splits = (
        weights @ (left & (y == a) | right & (y == b))
        for (left, right), a, b in product(sides, classes, classes)
    )
    return max(*splits, *(weights @ (y == a) for a in classes))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("swap", [{}, "any"])
@pytest.mark.parametrize("movers", [None, [1]])
def test_the_stump_agrees_with_brute_force(n_classes, swap, movers):
    random = np.random.default_rng(n_classes)
    for trial in range(15):
        X, y, weights = messy_table(random, random.integers(3, 20), n_classes)
        offsets = {"u": (-0.25, 0.25), "v": [(0, 0), (-0.5, 0.1), (0, np.inf)][trial % 3]}
        threat = Box(columns={**offsets, "kind": swap}, movers=movers)
        stump = RobustTreeClassifier(threat, max_depth=1).fit(X, y, weights)
        moves = np.isin(y, movers or y)
        best = best_stump_by_trying_all(X, y, weights, offsets, swap, moves)
        assert stump.exact_
        assert weights @ kept_by(stump, X, y) == best


def test_the_stump_is_not_limited_to_bins():
    x = np.arange(5_000.0)
    stump = RobustTreeClassifier(Box(0.49), max_depth=1).fit(x[:, None], x > 1_234)
    assert stump.vote_.threshold[0] == pytest.approx(1_234.5)


@pytest.mark.parametrize("max_depth", [1, None])
def test_adjacent_floats_and_huge_numbers_are_parted(max_depth):
    for pair in ([1.0, np.nextafter(1.0, 2)], [1.6e308, 1.7e308], [2**24, 2**24 + 1]):
        X = np.array(pair)[:, None]
        assert RobustTreeClassifier(max_depth=max_depth).fit(X, [0, 1]).score(X, [0, 1]) == 1


@pytest.mark.parametrize("threat", [Ball(0.2), Box(0.2, max_changes=1), Box(9, max_changes=0)])
def test_the_stump_is_exact_under_a_budget(threat):
    X, y = np.array([[0.0, 0], [0.25, 1], [0.75, 0], [1, 1]]), [0, 0, 1, 1]
    stump = RobustTreeClassifier(threat, max_depth=1).fit(X, y)
    assert stump.exact_
    assert kept_by(stump, X, y).all()


def test_listed_swaps_are_respected_but_not_called_exact():
    X, y = pd.DataFrame({"kind": list("aabbbcdd")}), [0, 0, 1, 1, 1, 1, 0, 0]
    stump = RobustTreeClassifier(Box(columns={"kind": {"b": "c", "c": "a"}}), max_depth=1)
    assert kept_by(stump.fit(X, y), X, y).sum() == 7
    assert not stump.exact_


@pytest.mark.parametrize("swap", [{}, "any", {"a": ["b", None], "c": "new"}])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_growing_counts_exactly_the_rows_that_the_verifier_proves(swap, n_classes):
    random = np.random.default_rng(0)
    for trial in range(8):
        X, y, weights = messy_table(random, 120, n_classes)
        rules = {"u": 0.25, "v": (0, 0.3), "kind": swap}
        model = RobustTreeClassifier(Box(0, rules, (0, 2), [1] if trial % 2 else None)).fit(X, y)
        bins = Bins.of(model._sample(X, y))
        present = np.arange(len(y), dtype=np.uint32)
        rows = Rows(bins.codes, y.astype(np.uint16), present, weights, weights)
        tree = grow_tree(rows, n_classes, bins.useful, Growth(9, 0.0, trial / 8, 2, 50), trial)
        model.vote_ = as_forest([tree.nodes], bins.thresholds, bins.places, n_classes)
        model.vote_.check(model.schema_, n_classes)
        assert model.vote_.is_ballot
        assert np.array_equal(tree.kept, kept_by(model, X, y))


def test_bins_never_misjudge_a_side():
    X = np.random.default_rng(0).lognormal(size=(3_000, 3))
    X[:1_500, 1], X[::7, 2] = 1.0, np.nan
    sample = RobustTreeClassifier(Box(0.01))._sample(X, np.arange(len(X)) % 2)
    bins = Bins.of(sample)
    for column, side in product(range(3), range(2)):
        ends = sample.region.ends(column)[side]
        expected = np.where(np.isnan(ends), MISSING, np.searchsorted(bins.thresholds[column], ends))
        assert np.array_equal(bins.codes[column, :, side], expected)
    gaps = np.abs(bins.thresholds[1] - 1)
    assert np.count_nonzero(gaps < 0.02) >= 2  # a cut on each side of the frequent value


@pytest.mark.parametrize("max_depth", [1, 3])
def test_prefers_a_wide_margin_to_a_perfect_but_fragile_column(max_depth):
    y = np.arange(200) % 2
    X = np.column_stack([0.01 * y, np.where(np.arange(200) < 10, 1 - y, y)])
    tree = RobustTreeClassifier(Box(0.1), max_depth=max_depth).fit(X, y)
    assert kept_by(tree, X, y).mean() == 0.95
    assert tree.vote_.threshold[0] == pytest.approx(0.5)


def test_fits_exclusive_or_and_knows_that_it_is_exact():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]
    tree = RobustTreeClassifier(Box(0.4), max_depth=2).fit(X, y)
    assert kept_by(tree, X, y).all()
    assert tree.exact_
    assert not RobustTreeClassifier(Box(0.5), max_depth=2).fit(X, y).exact_


@pytest.mark.parametrize("max_depth", [1, 2])
def test_missing_is_a_signal_that_no_attacker_moves(max_depth):
    X, y = np.array([[np.nan, 7, np.nan], [1, 7, np.nan], [2, 7, np.nan]] * 4), [1, 0, 0] * 4
    tree = RobustTreeClassifier(Box(np.inf), max_depth=max_depth).fit(X, y)
    assert kept_by(tree, X, y).all()


def test_radius_zero_is_as_accurate_as_an_ordinary_tree():
    X, y = load_digits(return_X_y=True)
    ours, theirs = (
        kind(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        for kind in (RobustTreeClassifier, DecisionTreeClassifier)
    )
    assert ours > theirs - 0.02


def test_noise_is_pruned_unless_leaves_are_free():
    random = np.random.default_rng(0)
    X = random.random((1_000, 4))
    y = (X[:, 0] > 0.5) ^ (random.random(len(X)) < 0.1)
    pruned, full = (RobustTreeClassifier(Box(0.02), leaf_cost=c).fit(X, y) for c in (None, 0))
    assert len(pruned.vote_.left) < 10
    assert len(full.vote_.left) > 30


def test_tolerance_trains_against_more_and_proves_the_original():
    X, y = np.array([[0.0, 0], [1, 3]] * 3), [0, 1] * 3
    tree = RobustTreeClassifier(Box(0.4), max_depth=1, tolerance=0.5).fit(X, y)
    assert tree.vote_.feature[0] == 1
    assert tree.threat_ == Box(0.4)


@pytest.mark.parametrize("max_depth", [1, None])
def test_ten_thousand_categories(max_depth):
    codes = np.arange(20_000) % 10_000
    X, y = pd.DataFrame({"shop": codes.astype(str)}), codes % 3 == 0
    tree = pickle.loads(pickle.dumps(RobustTreeClassifier(max_depth=max_depth).fit(X, y)))
    assert tree.score(X, y) == 1


def test_straddling_rows_do_not_multiply_without_limit():
    random = np.random.default_rng(0)
    X, y = random.random((4_000, 30)), random.integers(2, size=4_000)
    model = RobustTreeClassifier(Box(0.45), leaf_cost=0).fit(X[:20], y[:20])
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * X.nbytes
    assert kept_by(model, X, y).mean() >= max(y.mean(), 1 - y.mean())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_depth": 0}, "max_depth"),
        ({"max_depth": 10**6}, "past the limit"),
        ({"leaf_cost": -1}, "leaf_cost"),
        ({"threat": Choices(lambda row: [])}, "Box or a Ball"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        RobustTreeClassifier(**settings).fit([[0], [1]], [0, 1])


@parametrize_with_checks([RobustTreeClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
