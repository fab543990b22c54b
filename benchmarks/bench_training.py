"""The forest's speed beside GROOT's and scikit-learn's, and on two threads; the ceiling's."""

import time
from functools import partial

import numpy as np
from common import generated, geometric_mean, print_header, print_row, radius, timed
from sklearn.ensemble import RandomForestClassifier

from unswayed import Box, RobustBaggingClassifier, accuracy_ceiling, certify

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
    print_header("Two threads over one, median wall time", "set", "fit", "predict", "certify")
    for name in ("spambase", "phishing-url", "cod-rna"):
        (X, y), eps = bench.scaled(name), radius(name)
        rows = np.random.default_rng(0).integers(len(y), size=100_000)
        X_test, y_test = X[rows], y[rows]
        models = {n_jobs: ours(X, y, eps, n_jobs) for n_jobs in (1, 2)}
        seconds = [
            [
                wall_seconds(partial(model.fit, X, y)),
                wall_seconds(partial(model.predict, X_test)),
                wall_seconds(partial(certify, model, X_test, y_test, n_jobs=n_jobs)),
            ]
            for n_jobs, model in 7 * list(models.items())
        ]
        print_row(name, *np.median(seconds[::2], axis=0) / np.median(seconds[1::2], axis=0))


def predicting(bench):
    print_header("Predict, CPU milliseconds", "set", "rows", "ours", "scikit-learn's forest")
    for name in ("spambase", "cod-rna"):
        X, y = bench.scaled(name)
        models = ours(X, y, radius(name)), ordinary(X, y)
        for n_rows in (1, 100_000):
            rows = X[np.random.default_rng(0).integers(len(X), size=n_rows)]
            times = (1000 * timed(partial(model.predict, rows), 3)[1] for model in models)
            print_row(name, f"{n_rows:,}", *times)


def at_scale():
    print_header("scikit-learn's forest on 20 generated columns", "rows", "CPU s, scaled")
    for n_rows in (100_000, 1_000_000):
        seconds = timed(partial(ordinary, *generated(n_rows), SLOW_PEER_TREES))[1]
        print_row(f"{n_rows:,}", f"{seconds * 100 / SLOW_PEER_TREES:.0f}")


def ceilings(bench):
    print_header("The accuracy ceiling", "set", "rows", "ceiling", "CPU seconds")
    accuracy_ceiling([[0], [1]], [0, 1], Box())  # compiles
    for name in ("spambase", "cod-rna", "skin-segmentation"):
        X, y = bench.scaled(name)
        print_row(name, f"{len(y):,}", *timed(partial(accuracy_ceiling, X, y, Box(radius(name)))))


def run(bench):
    beside_peers(bench)
    predicting(bench)
    on_two_threads(bench)
    at_scale()
    ceilings(bench)
