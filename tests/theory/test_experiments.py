"""Every experiment runs and holds, and its criteria can fail."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from unswayed.learners import poisoning
from unswayed.theory import EXPERIMENTS, Coins, majority_rule, reproduce
from unswayed.theory.criteria import at_least, at_most, grows_as, grows_at_most_as
from unswayed.theory.experiments import proper_learners
from unswayed.theory.instances.oracle import bag
from unswayed.theory.sampling import Trials, exponent


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_quick_run_holds_and_gives_its_files(name):
    (result,) = reproduce(name, quick=True)
    assert result.held, result.summary
    files = result.files()
    assert imread(BytesIO(files[f"{name}.png"])).std() > 0
    table = pd.read_csv(BytesIO(files[f"{name}.csv"]))
    assert np.isfinite(table[["x", "y"]]).all(axis=None)
    assert list(table["panel"].unique()) == [panel.title for panel in result.panels]
    assert all(check.claim in files[f"{name}.txt"].decode() for check in result.checks)


def test_a_seed_fixes_an_experiment_whatever_runs_before_it():
    _, after = reproduce(["oracle-lower-bound", "bagging-rate"], quick=True, n_jobs=2)
    (alone,) = reproduce("bagging-rate", quick=True)
    (other,) = reproduce("bagging-rate", quick=True, random_state=1)
    assert alone.table().equals(after.table()) and not alone.table().equals(other.table())


def test_an_unknown_name_is_refused_before_anything_runs():
    with pytest.raises(ValueError, match=r"no experiment 'coin'.*coins"):
        reproduce(["agnostic", "coin"])


def test_a_vote_of_one_is_reported_as_not_held(monkeypatch):
    monkeypatch.setattr(
        proper_learners, "bag", lambda solve, sample, _, seed: bag(solve, sample, 1, seed)
    )
    (result,) = reproduce("proper-learners", quick=True)
    assert not result.held and "NOT held: The vote of 9" in result.summary
    assert "NOT held" in result.figure().get_suptitle()


def test_a_threshold_that_is_not_random_is_reported_as_not_held(monkeypatch):
    monkeypatch.setattr(poisoning, "public_weights", lambda threshold, count, seed: np.ones(count))
    (result,) = reproduce("public-randomness", quick=True)
    assert [check.held for check in result.checks] == [True, False, True]


def test_majority_does_not_pass_for_a_square_root():
    budgets = [1, 2, 4]
    excess = [Coins(10_001).excess(majority_rule, 0.5, budget) for budget in budgets]
    assert not grows_as("", exponent(budgets, excess), 0.5).held


def test_criteria():
    assert grows_as("", np.array([-1.0, -1.2, -0.8]), -1).held
    assert not grows_as("", np.array([-1.0, -1.3, -0.8]), -1).held
    assert grows_at_most_as("", -3.0, -1).held and not grows_at_most_as("", -0.5, -1).held
    assert at_most("", [1, 2], 2).held and not at_most("", [1, np.nan], 2).held
    check = at_least("", [[5, 1]], [4, 2])
    assert not check.held and check.measured.startswith("1 against 2")


def test_intervals_cover_a_known_exponent_about_95_times_in_100():
    trials, x = Trials(np.random.default_rng(0), quick=True), [1, 4, 16]
    covered = 0
    for _ in range(100):
        outcomes = trials.repeat(10, lambda at: trials.random.gamma(4) / at, x)
        _, low, high = trials.exponent(x, outcomes)
        covered += low <= -1 <= high
    assert 88 <= covered <= 99


def test_repeat_puts_several_numbers_first_and_trials_last():
    outcomes = Trials(np.random.default_rng(0), True).repeat(
        4, lambda a, b: (a, b), [1, 2, 3], [7, 8]
    )
    assert outcomes.shape == (2, 3, 2, 4)
    assert (outcomes[:, 2, 0].T == [3, 7]).all()
