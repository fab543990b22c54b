"""Fit time beside GROOT's forest and scikit-learn's, on two threads, and on a million rows."""

import time
import tracemalloc
from functools import partial

import numpy as np
from common import geometric_mean, print_header, print_row, radius, timed
from sklearn.ensemble import RandomForestClassifier

from unswayed import Box, RobustBaggingClassifier, accuracy_ceiling

SETS = ["spambase", "wine", "cod-rna", "phishing-url"]
SLOW_PEER_TREES = 4  # scikit-learn's time on the largest table is scaled up from this many trees


def ours(X, y, eps, n_jobs=None):
    model = RobustBaggingClassifier(threat=Box(eps), n_estimators=100, n_jobs=n_jobs)
    return model.set_params(random_state=0).fit(X, y)


def ordinary(X, y, n_trees=100):
    return RandomForestClassifier(n_trees, random_state=0).fit(X, y)


def wall_seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def beside_peers(bench):
    names = "set", "ours", "GROOT", "scikit-learn", "GROOT / ours", "scikit-learn / ours"
    print_header("Fit, 100 trees, CPU seconds", *names)
    ratios = []
    for name in SETS:
        (X, y), eps = bench.scaled(name), radius(name)
        bench.peers.fit_groot(X[::50], y[::50], eps, n_trees=2)  # compiles
        own = timed(partial(ours, X, y, eps), repeats=3)[1]
        peers = bench.peers.fit_groot(X, y, eps)[1], timed(partial(ordinary, X, y))[1]
        ratios.append([seconds / own for seconds in peers])
        print_row(name, own, *peers, *ratios[-1])
    print_row("geometric mean", "", "", "", *map(geometric_mean, np.transpose(ratios)))


def on_two_threads(bench):
    print_header("Fit on two threads, wall seconds", "set", "one", "two", "ratio")
    for name in ("cod-rna", "mnist-2-vs-6"):
        fit = partial(ours, *bench.scaled(name), radius(name))
        one, two = (min(wall_seconds(partial(fit, jobs)) for _ in range(3)) for jobs in (1, 2))
        print_row(name, one, two, one / two)


def at_scale():
    names = "rows", "ours, CPU s", "scikit-learn, CPU s (scaled)", "peak memory / input"
    print_header("Fit on 20 generated columns", *names)
    for n_rows in (100_000, 1_000_000):
        random = np.random.default_rng(0)
        X = random.random((n_rows, 20))
        y = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(0, 0.1, n_rows) > 0.75
        tracemalloc.start()
        seconds = timed(partial(ours, X, y, 0.02))[1]
        model_bytes, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        peer = timed(partial(ordinary, X, y, SLOW_PEER_TREES))[1] * 100 / SLOW_PEER_TREES
        print_row(f"{n_rows:,}", seconds, f"{peer:.0f}", (peak - model_bytes) / X.nbytes)


def ceilings(bench):
    print_header("The accuracy ceiling", "set", "rows", "ceiling", "CPU seconds")
    accuracy_ceiling([[0], [1]], [0, 1], Box())  # compiles
    for name in ("spambase", "cod-rna", "skin-segmentation"):
        X, y = bench.scaled(name)
        print_row(name, f"{len(y):,}", *timed(partial(accuracy_ceiling, X, y, Box(radius(name)))))


def run(bench):
    beside_peers(bench)
    on_two_threads(bench)
    at_scale()
    ceilings(bench)
