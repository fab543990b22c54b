"""Each drawn line is compared with the library call that it stands for."""

import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from model_cases import NUMERIC, fitted, rows
from sklearn.tree import DecisionTreeClassifier

from unswayed import Ball, Box, GibbsClassifier, accuracy_ceiling, certify
from unswayed.attacks import smallest_poisoning
from unswayed.certificates import Distances
from unswayed.report import curves, plot_classes, plot_columns, plot_poisoning, plot_radius

TRAIN = rows(0, 60)[0][NUMERIC].fillna(0), rows(0, 60)[1]
X, y = rows(100, 140)[0][NUMERIC].fillna(0), rows(100, 140)[1]


@pytest.fixture
def ax():
    return Figure().subplots()


def lines(ax, gid):
    """Each such line as a function of x."""

    def read(line):
        x, shares = map(np.asarray, line.get_data())
        return lambda at: shares[np.searchsorted(x, at, side="right") - 1]

    return [read(line) for line in ax.lines if line.get_gid() == gid]


def test_radius_lines_are_what_certify_and_the_ceiling_give(ax):
    models = {"foreign": DecisionTreeClassifier(random_state=0).fit(*TRAIN), "ours": fitted("tree")}
    assert plot_radius(models, X, y, threat=Box(0.5), time_limit=None, ax=ax) is ax
    for radius in 0, 0.13, 0.5, 0.77, 1:
        shares = [certify(m, X, y, threat=Box(radius)).proven_accuracy() for m in models.values()]
        assert [line(radius) for line in lines(ax, "proven")] == shares
        assert [line(radius) for line in lines(ax, "unbroken")] == shares
        assert lines(ax, "ceiling")[0](radius) >= accuracy_ceiling(X, y, Box(radius)) >= max(shares)
    assert lines(ax, "ceiling")[0](0.5) == accuracy_ceiling(X, y, Box(0.5)) < 1
    assert lines(ax, "majority")[0](0) == max(np.mean(y == "fine"), np.mean(y == "fraud"))


def test_a_sample_is_stated_and_may_lack_the_class_that_attacks(ax):
    fine = y == "fine"
    threat = Ball(0.3, movers=["fraud"])
    plot_radius(fitted("tree"), X[fine], y[fine], threat=threat, max_rows=5, ax=ax)
    assert f"5 of {fine.sum()} rows" in ax.get_ylabel()
    assert lines(ax, "ceiling")[0](0.6) == 1


def test_swaps_to_categories_outside_the_sample_do_not_lower_the_ceiling():
    pair, labels = pd.DataFrame({"kind": ["a", "b"]}), np.array([0, 1])
    assert curves.ceiling_of(pair, labels, Box(columns={"kind": {"a": "x", "b": "y"}})) == 1
    assert curves.ceiling_of(pair, labels, Box(columns={"kind": {"a": "x", "b": "x"}})) == 0.5
    assert curves.ceiling_of(pair, labels, Box(columns={"kind": "any"}), 0) == 1


def test_a_longer_search_at_the_threat_sharpens_a_short_one():
    found = certify(fitted("tree"), X, y)
    blank = Distances(found.prediction, np.zeros(len(y)), np.full(len(y), np.inf), X)
    sharp = curves.sharpened(blank, found, np.arange(len(y)))
    assert sharp.proven_accuracy(1) == sharp.unbroken_share(1) == found.proven_accuracy()
    assert sharp.proven_accuracy(1.001) == 0 and sharp.unbroken_share(0.999) == 1
    assert np.array_equal(sharp.witness, found.witness)


def test_certificates_alone_give_the_poison_curve(ax):
    found = certify(fitted("gibbs-stumps"), X, y)
    plot_poisoning(found, budget=6, ax=ax)
    for edits in range(13):
        assert lines(ax, "proven")[0](edits) == found.proven_accuracy(edits)
    assert not lines(ax, "unbroken") + lines(ax, "ceiling")


def test_proofs_and_attacks_are_drawn_for_the_same_rows(ax, monkeypatch):
    monkeypatch.setattr(curves, "ATTACKED_ROWS", 8)
    model = GibbsClassifier("stumps", budget=2).fit(*TRAIN)
    plot_poisoning(model, X, y, budget=8, training=TRAIN, attack_seconds=np.inf, ax=ax)
    chosen = curves.random_rows(len(y), 8, 0)
    found = certify(model, X.iloc[chosen], y[chosen])
    costs = [
        smallest_poisoning(model, *TRAIN, X.iloc[[row]], 16, kinds="insertion").cost
        for row in chosen[found.verdict == "robust"]
    ]
    (proven,), (unbroken,) = lines(ax, "proven"), lines(ax, "unbroken")
    for edits in range(17):
        assert proven(edits) == found.proven_accuracy(edits) <= unbroken(edits)
        assert unbroken(edits) == np.sum(np.greater(costs, edits)) / 8
    assert unbroken(16) < unbroken(0) and "8 of 40 rows" in ax.get_ylabel()


@pytest.mark.parametrize(("pace", "n_rows", "triggers"), [(0.1, 30, 30), (2, 16, 0), (12, 8, 0)])
def test_slow_refits_cost_the_chart_its_triggers_and_then_its_rows(
    monkeypatch, pace, n_rows, triggers
):
    tried = []

    def attack(*_, kinds, threat):
        tried.append(kinds)
        return SimpleNamespace(after="other", cost=4 if kinds == "insertion" else 3)

    monkeypatch.setattr(curves, "smallest_poisoning", attack)
    monkeypatch.setattr(curves, "monotonic", lambda: pace * len(tried))
    proofs = Distances(y, np.full(len(y), 2.0), np.full(len(y), np.inf), None)
    chart = curves.poison_chart({"model": proofs}, 3)
    chart = curves.attacked_chart(chart, {"model": None}, TRAIN, X, y, Box(0.1), 0, seconds=30)
    assert chart.curves["model"].upper.tolist() == [3] * triggers + [4] * (n_rows - triggers)


def test_class_bars_are_shares_of_each_class(ax):
    found = certify(fitted("gibbs-stumps"), X, y)
    plot_classes(found, y, poison=5, ax=ax)
    widths = np.array([[bar.get_width() for bar in bars] for bars in ax.containers])
    for label, (proven, _, _, wrong) in zip(["fine", "fraud"], widths.T, strict=True):
        assert proven == pytest.approx(np.mean(found.poison_radius[y == label] >= 5))
        assert wrong == pytest.approx(np.mean(found.prediction[y == label] != label))
    assert widths.sum(axis=0) == pytest.approx(1)


def test_names_that_look_like_mathematics_are_drawn_as_text():
    odd, figure = r"$\frac{1$", Figure()
    frame, labels = X.rename(columns={"size": odd}), np.where(y == "fine", odd, "$x^$")
    found = certify(GibbsClassifier().fit(frame, labels), frame, labels, threat=Box(1))
    first, second, third = figure.subplots(3)
    plot_columns({odd: found, "_hidden": found}, ax=first)
    plot_classes(found, labels, ax=second)
    plot_poisoning({odd: found}, ax=third)
    figure.savefig(io.BytesIO(), format="png")
    assert first.get_yticklabels()[0].get_text() == odd
    assert first.containers[0][0].get_width() == pytest.approx(found.attacked_columns()[odd])
    assert [text.get_text() for text in first.get_legend().get_texts()] == [odd, "_hidden"]


def test_no_attacks_make_an_empty_plot(ax):
    plot_columns(certify(fitted("tree"), X, y, threat=Box()), ax=ax)
    assert not ax.patches


def test_mistakes_are_named(ax):
    model = fitted("gibbs-trees")
    found = certify(model, X, y)
    for call, message in [
        (lambda: plot_radius(model, X, y), "needs a threat"),
        (lambda: plot_radius({}, X, y), "nothing to plot"),
        (lambda: plot_poisoning(model), "Pass the test rows"),
        (lambda: plot_poisoning(found, training=TRAIN), "pass models"),
        (lambda: plot_poisoning({"a": found, "b": certify(model, X[:3])}), "same rows"),
        (lambda: plot_poisoning(model, X, y, training=TRAIN, attack_seconds=0), "allow more"),
        (lambda: plot_classes(found, y[:3]), "y has 3 labels"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
