import numpy as np
import pandas as pd
import polars as pl
import pytest
from poisoning_twins import every_poisoning, mixed_table, refit
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from unswayed import Ball, Box, Choices, GibbsClassifier, PartitionClassifier, certify
from unswayed.attacks import KINDS, smallest_poisoning


def assert_replays(model, X, y, attack):
    assert attack.succeeded and attack.after != attack.before
    assert attack.cost == len(attack.deleted) + len(attack.rows)
    poisoned_X, poisoned_y = attack.apply(X, y)
    assert type(poisoned_X) is type(attack.rows) is type(attack.target) is type(X)
    assert len(poisoned_X) == len(y) + len(attack.rows) - len(attack.deleted)
    assert clone(model).fit(poisoned_X, poisoned_y).predict(attack.target)[0] == attack.after


@pytest.mark.parametrize(("load", "threshold"), [(load_breast_cancer, 0.5), (load_wine, "random")])
def test_against_gibbs_it_needs_one_row_more_than_the_radius(load, threshold):
    X, y = load(return_X_y=True)
    model = GibbsClassifier("stumps", budget=4, threshold=threshold, classes=set(y))
    model.fit(X[:, :5], y)
    for x in X[::60, :5]:
        attack = smallest_poisoning(model, X[:, :5], y, x, budget=1000)
        assert attack.cost == certify(model, [x]).poison_radius[0] + 1
        assert attack.refits <= 2 * np.log2(attack.cost) + 9
        assert refit(model, *attack.apply(X[:, :5], y)).predict([x]) == attack.after


def test_replacements_on_coins_flip_the_target_coin_and_then_overwrite_the_others():
    coins = [lambda X, bits=bits: (bits >> np.asarray(X, int)[:, 0]) & 1 for bits in range(4)]
    X, y = np.array([[0]] * 6 + [[1]] * 4), np.array([0] * 5 + [1] + [0, 0, 1, 1])
    model = GibbsClassifier(coins, beta=0.5, threshold=0.999, classes=[0, 1]).fit(X, y)
    attack = smallest_poisoning(model, X, y, [0], budget=40, kinds="insertion")
    assert attack.cost == 18  # from a lead of -4 to above logit(0.999) / 0.5 = 13.8
    attack = smallest_poisoning(
        model.set_params(threshold=0.95), X, y, [0], 40, kinds="replacement"
    )
    assert attack.cost == 10 and set(attack.deleted) == set(range(5))


def test_nothing_smaller_exists_on_a_tiny_table():
    X, y = np.array([[0.0], [1], [2], [3], [4], [5]]), np.array([0, 0, 0, 1, 1, 1])
    model = GibbsClassifier(beta=2.0, classes=[0, 1], fixed_kinds=True).fit(X, y)
    attack = smallest_poisoning(model, X, y, [4.5], budget=9)
    assert attack.cost >= 2
    for _, *table in every_poisoning(X, y, np.array([[0], [3.5], [4.5]]), attack.cost - 1):
        assert refit(model, *table).predict([[4.5]]) == attack.before


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_each_kind_replays_on_raw_frames(kind, container):
    X, y = mixed_table(80)
    X, y = container(X.astype({"country": "category"})), np.array(["ham", "spam"])[y]
    model = GibbsClassifier(budget=2)
    attack = smallest_poisoning(model, X, y, X[3:4], budget=100, kinds=kind)
    assert attack.kind == kind
    assert_replays(model, X, y, attack)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), LogisticRegression()),
        RandomForestClassifier(5, random_state=3),
        KNeighborsClassifier(5),
    ],
)
def test_ordinary_models_fall_to_a_few_rows(model):
    X, y = load_wine(return_X_y=True)
    attack = smallest_poisoning(model, X, y, X[100], budget=30)
    assert attack.cost <= 10
    assert_replays(model, X, y, attack)


def test_poisoned_frames_keep_their_column_types():
    X, y = mixed_table(80)
    X = X.astype({"country": "category"}).assign(flag=y == 0)
    model = HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=2)
    attack = smallest_poisoning(model, X, y, X.iloc[0], budget=40, kinds="insertion")
    assert attack.succeeded and attack.apply(X, y)[0].dtypes.equals(X.dtypes)


def test_partitions_fall_to_near_copies_but_never_within_their_radius():
    X, y = load_wine(return_X_y=True)
    model = PartitionClassifier(budget=2).fit(X, y)
    for x in X[::70]:
        attack = smallest_poisoning(model, X, y, x, budget=200, kinds="insertion")
        assert certify(model, [x]).poison_radius[0] < attack.cost < np.inf


@pytest.mark.parametrize(
    "threat",
    [
        Box(columns={"amount": 10, "links": 1, "country": {"c1": ["new"]}}),
        Ball(0.3),
        Choices(lambda row: [{"links": row["links"] + 1}]),
    ],
)
def test_a_trigger_stays_inside_the_threat_and_outside_the_joint_radius(threat):
    X, y = mixed_table(120)
    model = GibbsClassifier(budget=3, threat=threat).fit(X, y)
    for row, radius in enumerate(certify(model, X[:4]).poison_radius):
        attack = smallest_poisoning(model, X, y, X.iloc[row], budget=120, kinds="trigger")
        assert radius < attack.cost < np.inf
        assert len(attack.target.iloc[0].compare(X.iloc[row])) == 1


def test_a_given_trigger_is_stamped_and_is_otherwise_left_out():
    X, y = mixed_table(120)
    model = GibbsClassifier(budget=3)
    stamp = {"country": "ZZ"}
    attack = smallest_poisoning(model, X, y, X.iloc[0], 120, kinds="trigger", trigger=stamp)
    assert set(attack.rows["country"]) | set(attack.target["country"]) == {"ZZ"}
    assert smallest_poisoning(model, X, y, X.iloc[0], 120).kind != "trigger"


def test_failure_is_reported_and_a_model_without_a_seed_does_not_flip_by_chance():
    X, y = load_breast_cancer(return_X_y=True)
    attack = smallest_poisoning(GibbsClassifier(), X, y, X[0], budget=2)
    assert not attack.succeeded and attack.cost == np.inf and attack.after == attack.before
    np.testing.assert_array_equal(attack.apply(X, y)[0], X)
    forest = RandomForestClassifier(2, max_depth=2)
    assert len({repr(smallest_poisoning(forest, X, y, X[40], 8, kinds="flip")) for _ in "abc"}) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": "bribery"}, "kinds must be"),
        ({"budget": 0.1}, "whole number"),
        ({"row": [1, 2]}, "2 cells"),
        ({"row": {"amount": 1}}, "lacks the column"),
        ({"row": mixed_table(2)[0]}, "one row"),
        ({"trigger": {"contry": "ZZ"}}, "The trigger names"),
    ],
)
def test_bad_arguments_are_named(options, message):
    X, y = mixed_table(20)
    with pytest.raises(ValueError, match=message):
        smallest_poisoning(GibbsClassifier(), X, y, **{"row": X[:1], "budget": 3, **options})
