from itertools import permutations, product

import numpy as np
import pytest
from poisoning_twins import mixed_table
from scipy.optimize import linprog
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import check_estimator
from twins import box_points

from unswayed import Ball, Box, CoverGibbsClassifier, certify
from unswayed.learners.cover import paper_subsample_size
from unswayed.learners.cover.halfspaces import cover_halfspaces
from unswayed.learners.gibbs import paper_beta


def enumeration(kind, n_classes):
    """The obvious cover, in the built-in one's order, so that both keep the same hypotheses."""
    labellings = {"thresholds": [(0, 1)], "intervals": [(1, 0)]}

    def hypotheses(X):
        for column in range(X.shape[1]):
            values = np.unique(X[~np.isnan(X[:, column]), column])
            edges = [-np.inf, *(values[1:] + values[:-1]) / 2, np.inf]
            for low, high in product(edges if kind == "intervals" else [-np.inf], edges):
                for labels in labellings.get(kind, permutations(range(n_classes), 2)):
                    if len(values) or high == -np.inf:
                        yield lambda Z, j=column, low=low, high=high, labels=labels: np.where(
                            (low < Z[:, j]) & (Z[:, j] <= high), *labels
                        )

    return hypotheses


def thresholded(n_rows, seed=0):
    X = np.random.default_rng(seed).random((n_rows, 1))
    return X, (X[:, 0] > 0.5).astype(int)


@pytest.mark.parametrize(
    ("kind", "n_classes"), [("thresholds", 2), ("intervals", 2), ("stumps", 2), ("stumps", 3)]
)
def test_built_in_covers_match_the_obvious_enumeration(kind, n_classes):
    rng = np.random.default_rng(n_classes)
    X, y = rng.integers(0, 7, (60, 3)).astype(float), rng.integers(0, n_classes, 60)
    X[rng.random(X.shape) < 0.15] = np.nan
    fast, slow = (
        CoverGibbsClassifier(hypotheses, budget=2, subsample_size=5).fit(X, y)
        for hypotheses in (kind, enumeration(kind, n_classes))
    )
    np.testing.assert_array_equal(fast.cover_sizes_, slow.cover_sizes_)
    np.testing.assert_allclose(fast.predict_proba(X), slow.predict_proba(X), atol=1e-12)
    fast.vote_.check(fast.schema_, n_classes)


def test_one_subsample_is_the_mechanism_on_the_other_half():
    X, y = thresholded(400)
    model = CoverGibbsClassifier("thresholds", budget=4, subsample="secret", random_state=5)
    (positions,), scoring = model.fit(X, y).subsamples_, model.scoring_rows_
    assert len(positions) == 5 and len(scoring) == 200 and not set(positions) & set(scoring)
    values = np.sort(X[positions, 0])
    predictions = [-np.inf, *(values[1:] + values[:-1]) / 2, np.inf] < X
    chances = softmax(paper_beta(6, 4, 200) * (predictions == y[:, None])[scoring].sum(axis=0))
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], predictions @ chances, atol=1e-12)


@pytest.mark.parametrize("shape", ["general", "lattice", "line", "point"])
def test_halfspaces_give_each_linear_labelling_once(shape):
    rng = np.random.default_rng(0)
    points = {
        "general": rng.normal(size=(6, 2)) * [1e-3, 1e3] + 50,
        "lattice": np.array(list(product([0.0, 1, 2], [0, 1]))),
        "line": np.array([0.0, 1, 1, 2, 5])[:, None] * [1, 2],
        "point": np.ones((3, 2)),
    }[shape]
    rows = np.column_stack([points - points[0], np.ones(len(points))])
    linear = {
        signs
        for signs in product((-1, 1), repeat=len(rows))
        if linprog(
            [0] * 3, -rows * np.c_[[signs]].T, -np.ones(len(rows)), bounds=(None, None)
        ).success
    }
    planes = cover_halfspaces(points)
    found = [tuple(np.sign(points @ plane[:-1] + plane[-1])) for plane in planes]
    assert set(found) == linear and len(found) == len(linear)


def test_known_positions_break_one_subsample_but_not_blocks():
    X, y = thresholded(4000)
    errors = {}
    for subsample in "secret", "blocks":
        model = CoverGibbsClassifier("thresholds", budget=10, subsample=subsample, random_state=0)
        spoilt = model.fit(X, y).subsamples_[0]
        assert len(spoilt) == 10
        poisoned = X.copy()
        poisoned[spoilt] = np.linspace(0.6, 0.9, 10)[:, None]  # no cut is left near 0.5
        errors[subsample] = model.fit(poisoned, y).predict_proba([[0.58]])[0, 0]
    assert errors["secret"] > 0.5 > 0.3 > errors["blocks"]


def test_a_secret_subsample_is_new_each_time():
    first, second = (CoverGibbsClassifier(subsample="secret").fit(*thresholded(400)) for _ in "ab")
    assert not np.array_equal(first.subsamples_, second.subsamples_)


@pytest.mark.parametrize("kind", ["stumps", "intervals", "halfspaces"])
def test_evasion_verdicts_are_sound_and_carry_no_poison_radius(kind):
    X = np.random.default_rng(1).normal(size=(120, 2))
    y = (X @ [1, 0.5] > 0).astype(int)
    model = CoverGibbsClassifier(kind, budget=2, threat=Box(0.2)).fit(X, y)
    model.vote_.check(model.schema_, 2)
    certificates = certify(model, X[:40], y[:40])
    assert certificates.proven_accuracy() > 0.5 and "broken" in certificates.verdict
    assert certificates.poison_radius.max() == 0
    assert certify(model, X[:40], y[:40], threat=Ball(0.2)).proven_accuracy() > 0.5
    assert kind == "halfspaces" or "unknown" not in certificates.verdict
    cuts = getattr(model.vote_, "knots", np.linspace(-3, 3, 150))
    for row in np.flatnonzero(certificates.verdict == "robust"):
        points = box_points(X[row], X[row] - 0.2, X[row] + 0.2, [cuts, cuts])
        assert (model.predict(points) == y[row]).all()


def test_raw_frames_sorted_by_class():
    X, y = mixed_table(300)
    order = np.argsort(y)
    assert CoverGibbsClassifier(budget=2).fit(X.iloc[order], y[order]).score(X, y) > 0.8


@pytest.mark.parametrize("kind", ["stumps", "thresholds", "intervals", "halfspaces"])
def test_tiny_tables(kind):
    assert CoverGibbsClassifier(kind).fit([[np.nan]], ["a"]).predict([[1.0]]) == "a"
    chances = (
        CoverGibbsClassifier(kind).fit([[1e308], [0], [-1e308]], [0, 1, 1]).predict_proba([[2]])
    )
    assert chances.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hypotheses": "intervals"}, "Only binary"),
        ({"hypotheses": "circles"}, "must be one of"),
        ({"hypotheses": enumeration("stumps", 3)}, "vc_dimension"),
        ({"subsample": "public"}, "'blocks' or 'secret'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        CoverGibbsClassifier(**options).fit(*load_iris(return_X_y=True))


def test_covers_past_the_limit_are_refused_at_once():
    X = np.random.default_rng(0).normal(size=(400, 30))
    with pytest.raises(ValueError, match="past the limit"):
        CoverGibbsClassifier("halfspaces").fit(X, X[:, 0] > 0)
    with pytest.raises(ValueError, match="'country' is categorical"):
        CoverGibbsClassifier("halfspaces").fit(*mixed_table(20))


def test_scikit_learn_accepts_it():
    check_estimator(CoverGibbsClassifier(), on_skip=None)


@pytest.mark.parametrize("arguments", [(0, 5, 100), (2, 0, 100), (2, 5, 0.5)])
def test_the_subsample_size_needs_whole_positive_numbers(arguments):
    with pytest.raises(ValueError, match="whole number"):
        paper_subsample_size(*arguments)
