"""Certified accuracy under targeted poisoning, against tuned Deep Partition Aggregation (DPA).

Raw numeric columns, a stratified 80/20 split, and budgets as shares of the training rows. DPA gets
its best of twelve settings for each budget, chosen on the test rows; ours run at their defaults.
A learner with a reference gives up 200 training rows for it, and faces the same budget.
"""

import math

import numpy as np
from common import geometric_mean, print_header, print_row, timed
from sklearn.model_selection import train_test_split

from unswayed import GibbsClassifier, PartitionClassifier, StableMarginClassifier, certify

SETS = (
    "banknote",
    "breast-cancer",
    "spambase",
    "phishing-websites",
    "phishing-url",
    "pdf-malware",
    "pe-malware",
)
FURTHER_SETS = "wine", "android-malware", "nsl-kdd", "cod-rna"
SHARES = (0.0025, 0.01, 0.02, 0.05)
REFERENCE_ROWS = 200

ALONE = {
    "Partition": PartitionClassifier(),
    "Stable margin": StableMarginClassifier(),
    "Gibbs stumps": GibbsClassifier("stumps"),
    "Gibbs depth 2": GibbsClassifier("trees"),
}
LEARNERS = [(name, model, False) for name, model in ALONE.items()]
LEARNERS += [(f"{name} + reference", model, True) for name, model in ALONE.items()]


def split(bench, name, *, twins_together=False, seed=0):
    """Training rows and labels, then test rows and labels."""
    frame, y = bench.raw(name)
    X = frame.select_dtypes("number").to_numpy(float)
    first, group = np.arange(len(y)), np.arange(len(y))
    if twins_together:
        _, first, group = np.unique(X, axis=0, return_index=True, return_inverse=True)
    groups = np.arange(len(first))
    sides = train_test_split(groups, test_size=0.2, stratify=y[first], random_state=seed)
    train, test = (np.flatnonzero(np.isin(group, side)) for side in sides)
    train = np.random.default_rng(seed).permutation(train)
    return X[train], y[train], X[test], y[test]


def certified_accuracy(model, with_reference, budget, X, y, X_test, y_test):
    held = REFERENCE_ROWS if with_reference else 0
    model.set_params(budget=budget, reference=X[:held] if held else None).fit(X[held:], y[held:])
    return certify(model, X_test, y_test).proven_accuracy(budget)


def compare(bench, title, sets=SETS, **splitting):
    names = [name for name, _, _ in LEARNERS]
    print_header(title, "Set", "Budget", "Rows", "Majority class", "DPA", *names)
    ratios = {share: [] for share in SHARES}
    for name in sets:
        parts = split(bench, name, **splitting)
        budgets = [math.ceil(share * len(parts[1])) for share in SHARES]
        constant = float(np.bincount(parts[3]).max() / len(parts[3]))
        peers = bench.peers.best_dpa_accuracy(*parts, budgets)
        for share, budget, peer in zip(SHARES, budgets, peers, strict=True):
            ours = [certified_accuracy(*learner[1:], budget, *parts) for learner in LEARNERS]
            print_row(name, f"{share:.2%}", budget, constant, float(peer), *ours)
            ratios[share].append((1 - np.array(ours)) / (1 - peer))
    summary = f"{title}: certified error over DPA's, geometric mean"
    print_header(summary, "Budget", "Best of ours", "Best without a reference", *names)
    for share, table in ratios.items():
        table = np.array(table)
        columns = table.min(axis=1), table[:, : len(ALONE)].min(axis=1), *table.T
        print_row(f"{share:.2%}", *map(geometric_mean, columns))


def speed(bench, n_partitions=1000):
    X, y, X_test, y_test = split(bench, "spambase")
    model, tree = PartitionClassifier(n_partitions=n_partitions), bench.peers.DPA_MEMBERS[0]
    ours = timed(lambda: certify(model.fit(X, y), X_test, y_test), 20)[1]
    peer = timed(lambda: bench.peers.dpa_radii(X, y, X_test, y_test, n_partitions, tree), 5)[1]
    title = f"Fit plus certify on spambase, {n_partitions:,} partitions"
    print_header(title, "DPA on scikit-learn trees, s", "PartitionClassifier, s", "Times faster")
    print_row(peer, ours, peer / ours)


def run(bench):
    compare(bench, "Certified accuracy")
    compare(bench, "With duplicate rows kept on one side", twins_together=True)
    compare(bench, "Four further sets", FURTHER_SETS)
    speed(bench)
