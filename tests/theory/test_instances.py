"""Each instance's risk formula against `certify` on the shipped learners."""

from itertools import combinations, product

import numpy as np
import pytest

from unswayed import AgnosticRobustClassifier, Box, Choices, certify
from unswayed.oracles import FiniteClassifier
from unswayed.theory import dual_vc_dimension, vc_dimension
from unswayed.theory.experiments import sample_need
from unswayed.theory.instances import private_points
from unswayed.theory.instances.oracle import Oracle, bag, binary_sample
from unswayed.theory.instances.oracle_game import OracleGame
from unswayed.theory.instances.private_points import GivesUp, PrivatePoints, least_proper_risk
from unswayed.theory.instances.thresholds import Cuts, Thresholds


def private_threat(m):
    sets = list(combinations(range(3 * m), m))
    return sets, Choices(lambda row: [np.r_[row[0], owner] for owner in sets if row[0] in owner])


@pytest.mark.parametrize(("m", "size", "seed"), list(product([2, 3], [1, 2, 3, 5], range(3))))
def test_private_points_vote_risk_is_what_certify_finds(m, size, seed):
    random = np.random.default_rng(seed)
    instance = PrivatePoints.hide(m, random)
    model = bag(private_points.solve, instance.draw(random), size, seed)
    X = np.column_stack([instance.support, np.full((2 * m, m), -1.0)])
    proven = certify(model, X, np.ones(2 * m, int), threat=private_threat(m)[1]).proven_accuracy()
    assert instance.vote_risk(model) == pytest.approx(1 - proven)


def test_the_private_points_oracle_is_the_shipped_finite_oracle():
    random, (sets, threat) = np.random.default_rng(0), private_threat(2)
    hypotheses = [GivesUp(owner).predict for owner in sets]
    for _ in range(10):
        drawn = PrivatePoints.hide(2, random).draw(random)
        sample = binary_sample(drawn.table.points, drawn.labels, threat)
        chosen = FiniteClassifier(hypotheses).fit_sample(sample).index_
        assert sets[chosen] == private_points.solve(sample).centres


def test_private_points_have_both_dimensions_one():
    sets = private_threat(2)[0]
    X = np.array([(centre, *owner) for owner in [*sets, (-1, -1)] for centre in range(6)])
    table = [GivesUp(owner).predict(X) for owner in sets]
    assert (vc_dimension(table), dual_vc_dimension(table)) == (1, 1)


@pytest.mark.parametrize("m", [1, 2, 3])
def test_least_proper_risk_is_the_best_answer_to_every_sample(m):
    supports = np.array([np.isin(range(3 * m), s) for s in combinations(range(3 * m), 2 * m)])
    risk = 0.0
    for rows in product(range(3 * m), repeat=m):
        masses = supports[supports[:, rows].all(axis=1)].sum(axis=0) / len(supports) / (2 * m) ** m
        risk += np.sort(masses)[:m].sum() / (2 * m)
    assert least_proper_risk(m) == pytest.approx(risk)


@pytest.mark.parametrize(
    ("d", "expected"),
    [(1, [0.9, 0.495, 0]), (2, [0.9, 0.9, 0.972, 0.972, 0.99144, 0.499365, 0])],
)
def test_the_oracle_game_matches_the_reference_and_the_fitted_vote(d, expected):
    game, sizes = OracleGame(d), range(1, len(expected) + 1)
    assert [game.risk(size) for size in sizes] == pytest.approx(expected, abs=5e-7)
    fitted = [game.vote_risk(game.fit(200, size, seed=size)) for size in sizes]
    assert fitted == pytest.approx(expected, abs=5e-7)


@pytest.mark.parametrize("d", [1, 2])
def test_the_oracle_game_has_the_stated_dimensions(d):
    game = OracleGame(d)
    table = game.predictions(game.dual_dimension + 2)
    assert (vc_dimension(table), dual_vc_dimension(table)) == (d, 2 ** (d + 1) - 1)


def grid_risk(instance, model, threat):
    """`certify`'s robust risk over an even grid of worst points, with each label's own weight."""
    worst = np.tile((np.arange(1000) + 0.5) / 1000 - 0.5, instance.d)
    lines, risk = np.repeat(range(instance.d), 1000), 0.0
    ones = 0.5 + worst if instance.noisy else worst > 0
    for label, chances in ((0, 1 - ones), (1, ones)):
        X = np.column_stack([lines, worst + (2 * label - 1) * instance.radius])
        verdicts = certify(model, X, np.full(len(X), label), threat=threat).verdict
        risk += np.mean(chances * (verdicts != "robust"))
    return risk


@pytest.mark.parametrize("size", [1, 4, 5])
def test_thresholds_vote_risk_is_what_certify_finds(size):
    instance = Thresholds(3)
    sample = instance.draw(30, np.random.default_rng(size))
    model = bag(instance.solve, sample, size, 0)
    assert instance.vote_excess(model) > 0.02
    found = grid_risk(instance, model, sample.threat)
    assert instance.vote_excess(model) == pytest.approx(found, abs=6e-4)


def test_noisy_thresholds_excess_is_what_certify_finds_for_nested_votes():
    instance = Thresholds(3, noisy=True)
    sample = instance.draw(60, np.random.default_rng(1))
    model = AgnosticRobustClassifier(Oracle(instance.solve), n_estimators=3, random_state=0)
    assert model.fit_sample(sample).n_rounds_ > 1
    found = grid_risk(instance, model, sample.threat) - 0.25
    assert instance.vote_excess(model) == pytest.approx(found, abs=6e-4)


@pytest.mark.parametrize("seed", range(10))
def test_the_thresholds_oracle_is_exact_on_noisy_rows(seed):
    instance = Thresholds(2, noisy=True)
    sample = instance.draw(8, np.random.default_rng(seed))
    X, y = sample.table.points, sample.labels
    worst = X - np.outer(2 * y - 1, [0, instance.radius])
    every = product(np.r_[-1, worst[:, 1]], repeat=2)
    least = min((Cuts(np.array(cuts)).predict(worst) != y).sum() for cuts in every)
    assert (instance.solve(sample).predict(worst) != y).sum() == least


@pytest.mark.parametrize("gamma", [0.0, 0.5, 0.9])
def test_low_margin_share_against_every_bootstrap(gamma):
    instance, n = Thresholds(2), 5
    sample = instance.draw(n, np.random.default_rng(3))
    worst = sample.table.points - np.outer(2 * sample.labels - 1, [0, instance.radius])
    margins = []
    for row in range(n):
        bootstraps = product(np.delete(range(n), row), repeat=n - 1)
        answers = [instance.solve(sample.take(np.array(rows))) for rows in bootstraps]
        right = [answer.predict(worst)[row] == sample.labels[row] for answer in answers]
        margins.append(2 * np.mean(right) - 1)
    assert min(margins) < 0
    assert instance.low_margin_share(sample, gamma) == np.mean(np.array(margins) <= gamma)


def test_spheres_train_against_the_enlarged_box_and_are_tested_at_its_worst_corner():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = sample_need.Sphere(1.2).predict(X)
    sphere = sample_need.smallest_sphere(binary_sample(X, y, Box(0.1), tolerance=0.5))
    assert sphere.radius == pytest.approx(np.linalg.norm(np.abs(X[y == 0]) + 0.15, axis=1).max())
    box = np.array(list(product(np.linspace(-0.1, 0.1, 21), repeat=2)))
    lost = [(sphere.predict(x + box) != label).any() for x, label in zip(X, y, strict=True)]
    assert any(lost)
    assert lost == (sphere.predict(sample_need.worst_corners(X, y, 0.1)) != y).tolist()
