from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from unswayed import Ball, Box, Choices, certify, load, save
from unswayed.oracles import FiniteClassifier, RobustTreeClassifier


def least_loss(X, y, weights, down, up, movers, two_ends):
    """Over every column, pair of cuts, pair of labels and side for missing values."""
    best, moves = np.inf, np.isin(y, movers)
    for x in X.T:
        low, high = x + down * moves, x + up * moves
        cuts = [-np.inf, *np.unique([low[x == x], high[x == x]])]
        for s, t in combinations_with_replacement([*cuts, np.inf], 2):
            if two_ends or s == -np.inf:
                inside, outside = (s < low) & (high <= t), (high <= s) | (t < low)
                for a, b, missing in product(set(y), set(y), range(2)):
                    kept = (
                        (y == a) & inside | (y == b) & outside | (x != x) & (y == (a, b)[missing])
                    )
                    best = min(best, weights[~(kept | (y == a) & (a == b))].sum())
    return best


@pytest.mark.parametrize("kind", ["thresholds", "intervals"])
@pytest.mark.parametrize("seed", range(12))
def test_built_in_classes_match_trying_every_hypothesis(kind, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 12, (16, 2)).astype(float)
    y = np.where(rng.random(16) < 0.25, rng.integers(2 + seed % 2, size=16), abs(X[:, 0] - 6) < 3)
    X[rng.random(X.shape) < 0.1] = np.nan
    weights, movers = rng.integers(1, 4, 16), [[0, 1, y.max()], [1]][seed % 3 == 0]
    down, up = [(-1, 1), (-0.5, 0.5), (-2, 0), (0, 0)][seed % 4]
    model = FiniteClassifier(kind, threat=Box([(down, up)] * 2, movers=movers)).fit(X, y, weights)
    assert model.exact_
    loss = weights[certify(model, X, y).verdict != "robust"].sum()
    assert loss == least_loss(X, y, weights, down, up, movers, kind == "intervals")


def test_an_interval_lies_in_the_middle_of_its_gaps():
    X, y = np.array([[0.0], [4], [6], [10]]), [0, 1, 1, 0]
    model = FiniteClassifier("intervals", threat=Ball(1)).fit(X, y)
    assert model.predict([[1.9], [2.1], [7.9], [8.1]]).tolist() == y


def above(cut):
    return lambda X: (np.asarray(X)[:, 0] > cut).astype(int)


X = np.array([[0.0], [1], [4], [5]])
Y = np.array([0, 0, 1, 1])


def test_a_list_of_functions_under_choices():
    functions = [above(cut) for cut in (1.5, 3.5, 2.5, 2.6)]
    model = FiniteClassifier(functions, threat=Choices(lambda x: [x - 1, x + 1])).fit(X, Y)
    assert (model.index_, model.exact_) == (2, True)
    assert certify(model, X, Y).proven_accuracy() == 1
    assert FiniteClassifier(functions).fit(X, Y).index_ == 0


def test_a_list_of_fitted_models_under_a_box_survives_cloning():
    fitted = [
        DecisionTreeClassifier().fit([[1], [2]], [0, 1]),
        LogisticRegression().fit(X, Y),
    ]
    model = clone(FiniteClassifier(fitted, threat=Box(1))).fit(X, Y)
    assert (model.index_, model.exact_) == (1, True)
    assert certify(model, X, Y).proven_accuracy() == 1
    assert (certify(model, X, Y, threat=Box(2)).verdict == "broken").tolist() == [0, 1, 1, 0]


def test_a_list_of_our_own_models_is_saved(tmp_path):
    ours = [FiniteClassifier().fit(X, y) for y in ([0, 1, 1, 1], Y)]
    save(FiniteClassifier(ours, threat=Box(1)).fit(X, Y), tmp_path / "model")
    assert certify(load(tmp_path / "model"), X, Y).proven_accuracy() == 1


def test_functions_may_read_text():
    def says(word):
        return lambda texts: ["up" if word in text else "down" for text in texts]

    model = FiniteClassifier([says("a"), says("good")]).fit(["a bad", "good"], ["down", "up"])
    assert model.predict(["so good"]).tolist() == ["up"]


@pytest.mark.parametrize(
    ("hypotheses", "threat", "message"),
    [
        ([above(2)], Box(1), "cannot be verified under a Box"),
        ([], None, "empty"),
        ([3], None, "Hypothesis 0"),
        ("circles", None, "circles"),
        ([lambda X: 1], None, "one label for each"),
        ([lambda X: [7] * len(X)], None, "predicts 7"),
    ],
)
def test_bad_hypotheses_are_named(hypotheses, threat, message):
    with pytest.raises((TypeError, ValueError), match=message):
        FiniteClassifier(hypotheses, threat=threat).fit(X, Y)


def test_a_witness_just_outside_the_ball_proves_no_loss():
    corners = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1.0]], 5, axis=0)
    both = RobustTreeClassifier().fit(corners, corners.all(axis=1).astype(int))
    never = RobustTreeClassifier().fit(corners, np.zeros(20, int))
    model = FiniteClassifier([both, never], threat=Ball(1 - 1e-12, p=1))
    model.fit([[0, 0]] * 3 + [[5, 5]] * 2, [0, 0, 0, 1, 1])
    assert model.index_ == 0 or not model.exact_  # the first loses no row
