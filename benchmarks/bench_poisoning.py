"""Certified accuracy under targeted poisoning, at defaults, by the protocol of `bench_dpa`.

The headline is what `unswayed fit --poison` trains, without and with `--reference`. A learner with
a reference gives up 200 training rows for it, and faces the same budget.
"""

import numpy as np
from bench_dpa import GROUPS, SHARES, cases, split
from common import geometric_mean, print_header, print_row, timed
from sklearn.ensemble import RandomForestClassifier

from unswayed import GibbsClassifier, PartitionClassifier, StableMarginClassifier, certify

REFERENCE_ROWS = 200
DEFAULTS = {
    "Default": (PartitionClassifier(), False),
    "Default R": (StableMarginClassifier(), True),
}
OTHERS = {
    "Partition R": (PartitionClassifier(), True),
    "Margin": (StableMarginClassifier(), False),
    "Stumps": (GibbsClassifier("stumps"), False),
    "Stumps R": (GibbsClassifier("stumps"), True),
    "Depth 2": (GibbsClassifier("trees"), False),
    "Depth 2 R": (GibbsClassifier("trees"), True),
}


def certified_accuracy(model, with_reference, budget, X, y, X_test, y_test):
    held = REFERENCE_ROWS if with_reference else 0
    model.set_params(budget=budget, reference=X[:held] if held else None).fit(X[held:], y[held:])
    return certify(model, X_test, y_test).proven_accuracy(budget)


def trusted_accuracy(X, y, X_test, y_test):
    """A forest on the reference's rows alone, with their labels: poison cannot reach it."""
    forest = RandomForestClassifier(random_state=0).fit(X[:REFERENCE_ROWS], y[:REFERENCE_ROWS])
    return forest.score(X_test, y_test)


def headline(bench):
    title = "Certified error over DPA's, geometric mean over sets"
    print_header(title, "Sets", "Budget", *DEFAULTS)
    for group in GROUPS:
        ratios = {share: [] for share in SHARES}
        for _, share, budget, peer, parts in cases(bench, group):
            ours = [certified_accuracy(*learner, budget, *parts) for learner in DEFAULTS.values()]
            ratios[share].append((1 - np.array(ours)) / (1 - peer))
        for share, table in ratios.items():
            means = (f"{geometric_mean(column):.2f}" for column in np.transpose(table))
            print_row(group if share == SHARES[0] else "", f"{100 * share:g}%", *means)


def by_set(bench):
    learners = DEFAULTS | OTHERS
    landmarks = "Majority class", "Trusted", "DPA"
    print_header("Certified accuracy", "Set", "Budget", *landmarks, *learners)
    for name, share, budget, peer, parts in cases(bench, next(iter(GROUPS))):
        constant = np.bincount(parts[3]).max() / len(parts[3])
        ours = [certified_accuracy(*learner, budget, *parts) for learner in learners.values()]
        figures = constant, trusted_accuracy(*parts), peer, *ours
        cells = (f"{figure:.3f}".removeprefix("0") for figure in figures)
        print_row(name if share == SHARES[0] else "", f"{100 * share:g}%", *cells)


def speed(bench, n_partitions=1000):
    X, y, X_test, y_test = split(bench, "spambase")
    model, tree = PartitionClassifier(n_partitions=n_partitions), bench.peers.DPA_MEMBERS[0]
    ours = timed(lambda: certify(model.fit(X, y), X_test, y_test), 20)[1]
    peer = timed(lambda: bench.peers.dpa_radii(X, y, X_test, y_test, n_partitions, tree), 5)[1]
    title = f"Fit plus certify on spambase, {n_partitions:,} partitions"
    print_header(title, "DPA on scikit-learn trees, s", "PartitionClassifier, s", "Times faster")
    print_row(peer, ours, peer / ours)


def run(bench):
    headline(bench)
    by_set(bench)
    speed(bench)
