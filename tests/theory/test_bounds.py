"""The bounds' values, what they admit about themselves, and their ties to the learners."""

import numpy as np
import pytest

from unswayed import CoverGibbsClassifier, theory


def test_the_cover_learners_bound_is_vacuous_above_a_tiny_load():
    assert theory.poisoned_excess_bound(1, 4.2e-6, 10**7).informative
    bound = theory.poisoned_excess_bound(1, 4.4e-6, 10**7)
    assert bound.vacuous and not bound.informative and "vacuous" in repr(bound)


def test_broken_conditions_are_named():
    assert theory.poisoned_excess_bound(10, 0.5, 1).unmet == ("eta < 1/(4d)", "n >= 1/eta")
    assert "needs n >= 3,877" in repr(theory.poisoned_excess_lower_bound(1, 0.01, 3000))
    bound = theory.poisoned_excess_lower_bound(1, 0.01, 4000)
    assert bound.informative and bound.value == pytest.approx(0.1 / 36)
    assert theory.deterministic_error_lower_bound(0.01, 100).vacuous


def test_rates_do_not_pass_for_guarantees():
    risk, excess = (
        theory.robust_risk_bound(3, 1000, np.exp(-2)),
        theory.agnostic_excess_bound(1, 10**6),
    )
    assert risk.value == pytest.approx(0.005)
    assert excess.value == pytest.approx(0.013924, abs=1e-6)
    for bound in (risk, excess):
        assert not bound.informative and "constant is unknown" in repr(bound)


def test_parameters():
    assert theory.temperature(16, 0.01) == pytest.approx(1000 * theory.paper_beta(16, 10, 1000))
    assert theory.ensemble_size(7, np.exp(-1)) == 65
    assert [theory.paper_subsample_size(d, b, 1000) for d, b in ((10, 24), (1, 1))] == [10, 15]
    assert [theory.cover_size_bound(2, 10), theory.cover_size_bound(5, 3)] == [56, 8]


@pytest.mark.parametrize("budget", [4, 25])
@pytest.mark.parametrize(("name", "d"), [("thresholds", 1), ("intervals", 2)])
def test_sizes_are_those_of_the_shipped_cover_learner(name, d, budget):
    X = np.random.default_rng(0).random((400, 1))
    model = CoverGibbsClassifier(name, budget=budget).fit(X, X[:, 0] > 0.5)
    k = theory.paper_subsample_size(d, budget, 400)
    assert model.subsamples_.shape[1] == k
    assert (model.cover_sizes_ == theory.cover_size_bound(d, k)).all()


def test_stability_is_attained_at_the_papers_temperature():
    rule, ones = theory.mechanism_rule(theory.paper_beta(2, 10, 1000)), np.arange(991)
    largest = (rule(ones + 10, 990 - ones) - rule(ones, 1000 - ones)).max()
    assert theory.stability_bound(2, 0.01).value == pytest.approx(largest)


@pytest.mark.parametrize(("n", "d", "eta"), [(10_000, 1, 0.01), (1000, 4, 0.002)])
def test_the_finite_bound_covers_the_exact_excess(n, d, eta):
    coins, bound = theory.Coins(n, d), theory.finite_excess_bound(2**d, eta, n)
    rule = coins.rules(eta)["exponential mechanism"]
    assert bound.informative
    assert coins.excess(rule, np.linspace(0.5, 1, 26), coins.budget(eta)).max() <= bound.value


@pytest.mark.parametrize(
    ("function", "arguments", "name"),
    [
        (theory.robust_risk_bound, (0, 10), "d"),
        (theory.robust_risk_bound, (1, 10, 1.0), "delta"),
        (theory.agnostic_excess_bound, (1, 2.5), "n"),
        (theory.poisoned_excess_bound, (1, 25, 100), "eta"),
        (theory.stability_bound, (2, float("nan")), "eta"),
        (theory.temperature, (2, 0), "eta"),
        (theory.ensemble_size, ("3",), "dual_dimension"),
    ],
)
def test_bad_arguments_are_named(function, arguments, name):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        function(*arguments)
