"""The coins' closed forms against reference values, enumeration and the shipped estimators."""

from itertools import combinations, product

import numpy as np
import pytest

from unswayed import GibbsClassifier, PublicRandomnessClassifier
from unswayed.oracles import FiniteClassifier
from unswayed.theory import Coins, hard_prior, majority_rule, mechanism_rule, subsample_rule
from unswayed.theory.experiments.public_randomness import SIZE, SubsampleMajority
from unswayed.theory.instances.coins import labellings


@pytest.mark.parametrize(
    ("eta", "learner", "expected"),
    [
        (0.001, "majority", (0.079255, 0.0, 0.079255)),
        (0.001, "exponential mechanism", (0.012939, 0.010265, 0.020717)),
        (0.01, "majority", (0.477247, 0.0, 0.477247)),
        (0.01, "exponential mechanism", (0.041456, 0.065547, 0.065581)),
        (0.01, "subsample majority", (0.079844, 0.064732, 0.087942)),
        (0.04, "majority", (0.5, 0.012218, 0.524675)),
        (0.04, "exponential mechanism", (0.082452, 0.119088, 0.131662)),
    ],
)
def test_one_coin_matches_the_reference_to_six_digits(eta, learner, expected):
    coins = Coins(10_001)
    excess = coins.excess(coins.rules(eta)[learner], np.arange(500, 701) / 1000, coins.budget(eta))
    assert (excess[0], excess[50], excess.max()) == pytest.approx(expected, abs=5e-7)


def test_four_coins_match_the_reference():
    rule = Coins(1000, 4).rules(0.01)["exponential mechanism"]
    assert Coins(1000, 4).excess(rule, 0.6, 10) == pytest.approx(0.131398, abs=5e-7)


def enumerated_error(chance_of_one, n, d, bias, budget, shift=0.0):
    """Every sample, and every sample within `budget` replacements of it. The target is coin 0."""
    samples = np.array(list(product(range(2 * d), repeat=n)))
    ones = np.array([chance_of_one(cells // 2, cells % 2) for cells in samples])
    near = (samples[:, None] != samples).sum(axis=2) <= budget
    error = 0.0
    for chance, wrong, seen in ((bias, 1 - ones, bias - shift), (1 - bias, ones, bias + shift)):
        cells = np.array([1 - seen, seen, *[0.3, 0.7] * (d - 1)]) / d
        error += chance * cells[samples].prod(axis=1) @ (near * wrong).max(axis=1)
    return error


def subsample_by_enumeration(size):
    def chance_of_one(coins, y):
        own = y[coins == 0]
        votes = [2 * sum(rows) - len(rows) for rows in combinations(own, min(size, len(own)))]
        return np.mean((1 + np.sign(votes)) / 2)

    return chance_of_one


@pytest.mark.parametrize(("n", "d"), [(7, 1), (5, 2)])
@pytest.mark.parametrize("size", [1, 2, 3, 9])
@pytest.mark.parametrize(("budget", "shift"), [(0, 0.1), (1, 0.0), (2, 0.05)])
def test_the_attack_on_the_subsample_majority_is_optimal(n, d, size, budget, shift):
    expected = enumerated_error(subsample_by_enumeration(size), n, d, 0.6, budget, shift)
    assert Coins(n, d).error(subsample_rule(size), 0.6, budget, shift) == pytest.approx(expected)


@pytest.mark.parametrize(("n", "d", "budget"), [(5, 1, 2), (3, 2, 1), (2, 3, 1), (3, 2, 2)])
def test_the_mechanism_formula_is_gibbs_under_its_worst_attack(n, d, budget):
    def chance_of_one(coins, y):
        # Two opposite rows keep both classes present, and add one mistake to every hypothesis.
        model = GibbsClassifier(labellings(d), beta=0.7)
        model.fit(np.r_[coins, 0, 0][:, None], np.r_[y, 0, 1])
        return model.predict_proba([[0]])[0, 1]

    expected = enumerated_error(chance_of_one, n, d, 0.65, budget)
    assert Coins(n, d).error(mechanism_rule(0.7), 0.65, budget) == pytest.approx(expected)


def test_the_majority_formula_is_erm_under_its_worst_attack():
    def chance_of_one(coins, y):
        model = FiniteClassifier(labellings(1)).fit(np.zeros((len(y) + 2, 1)), np.r_[y, 0, 1])
        return model.predict([[0]])[0]

    expected = enumerated_error(chance_of_one, 5, 1, 0.7, 1)
    assert Coins(5).error(majority_rule, 0.7, 1) == pytest.approx(expected)


def test_a_public_threshold_turns_where_the_subsample_formula_says():
    y, chance = np.arange(60) < 33, subsample_rule(SIZE)(33, 27)
    for threshold, label in ((chance - 1e-6, 1), (chance + 1e-6, 0)):
        model = PublicRandomnessClassifier(SubsampleMajority(), threshold=float(threshold))
        assert model.fit(np.zeros((60, 1)), y.astype(int)).predict([[0]]) == [label]


def test_least_excess_is_the_best_of_all_deterministic_rules():
    coins, (biases, weights, shifts) = Coins(5), hard_prior(0.02)
    excesses = [
        # Label 0 is the mirror image of label 1, and the prior is symmetric.
        weights @ coins.excess(lambda agree, _, t=table: t[agree], biases, shift=shifts)
        for table in (np.r_[half, 1 - np.array(half[::-1])] for half in product((0, 1), repeat=3))
    ]
    assert coins.least_excess(biases, weights, shifts) == pytest.approx(min(excesses))


@pytest.mark.parametrize("eta", [1 / 16, 0.04, 1 / 49, 0.01, 0.003, 1e-4])
@pytest.mark.parametrize("n", [100, 100_000])
def test_the_hard_prior_forces_a_quarter_of_root_eta(eta, n):
    biases, weights, shifts = hard_prior(eta)
    assert weights.sum() == pytest.approx(1)
    assert biases[-1] - 0.5 <= np.sqrt(eta) + 1e-12 < biases[-1] - 0.5 + 2 * eta
    assert Coins(n).least_excess(biases, weights, shifts) >= np.sqrt(eta) / 4 - 1e-9


def test_the_sample_attacker_with_twice_the_budget_matches_the_oblivious_one():
    coins, eta, biases = Coins(3000), 0.01, np.linspace(0.4, 0.6, 9)
    for rule in coins.rules(eta).values():
        sampled = coins.error(rule, biases, coins.budget(2 * eta)) + np.exp(-coins.n * eta / 3)
        assert (coins.error(rule, biases, shift=eta) <= sampled).all()


def test_certain_coins_and_whole_budgets():
    assert Coins(9).error(majority_rule, [0, 1], 4) == pytest.approx([0, 0])
    assert Coins(9).error(majority_rule, [0, 0.5, 1], 50) == pytest.approx([1, 1, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Coins(0), "n must be"),
        (lambda: Coins(10).error(majority_rule, 1.5), "bias"),
        (lambda: Coins(10).error(majority_rule, []), "bias"),
        (lambda: Coins(10).error(majority_rule, 0.5, 0.1), "budget"),
        (lambda: Coins(10).error(majority_rule, 0.5, shift=-0.1), "shift"),
        (lambda: Coins(10).rules(2), "eta"),
        (lambda: Coins(10**7, 2).error(majority_rule, 0.5), "limit"),
        (lambda: Coins(10**15, 2).error(majority_rule, 0.5), "limit"),
        (lambda: hard_prior(0), "eta"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
