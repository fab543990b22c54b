"""The poisoning protocol, and its peer: tuned Deep Partition Aggregation (DPA).

Raw numeric columns, a stratified 80/20 split, and budgets as shares of the training rows. DPA gets
its best of twelve settings for each budget, chosen on the test rows. Nothing here depends on
unswayed, so with --cache these figures are computed once, for any number of runs of `poisoning`.
"""

import math

import numpy as np
from common import print_header, print_row
from sklearn.model_selection import train_test_split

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
GROUPS = {
    "The seven below": (SETS, False),
    "The same, duplicates on one side": (SETS, True),
    ", ".join(FURTHER_SETS): (FURTHER_SETS, False),
}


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


def cases(bench, group):
    """For each set and share: the name, the share, its budget, DPA's accuracy and the split."""
    names, twins_together = GROUPS[group]
    for name in names:
        parts = split(bench, name, twins_together=twins_together)
        budgets = [math.ceil(share * len(parts[1])) for share in SHARES]
        accuracies = bench.peer_figures("best_dpa_accuracy", *parts, budgets)
        for case in zip(SHARES, budgets, accuracies, strict=True):
            yield name, *case, parts


def run(bench):
    for group in GROUPS:
        print_header(group, "Set", "Budget", "Rows", "DPA")
        for name, share, budget, accuracy, _ in cases(bench, group):
            print_row(name, f"{100 * share:g}%", budget, float(accuracy))
