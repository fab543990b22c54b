"""Every learner's fit, predict and certify: by rows, by container, and on awkward shapes."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from common import generated, print_header, print_row, timed

import unswayed
from unswayed import Box, certify, oracles

THREAT = Box(0.02)
BUDGET = 10
LEARNERS = {
    "forest": unswayed.RobustBaggingClassifier,
    "tree": oracles.RobustTreeClassifier,
    "stump": partial(oracles.RobustTreeClassifier, max_depth=1),
    "linear": oracles.RobustLinearClassifier,
    "agnostic": unswayed.AgnosticRobustClassifier,
    "partition": partial(unswayed.PartitionClassifier, budget=BUDGET),
    "stable margin": partial(unswayed.StableMarginClassifier, budget=BUDGET),
    "Gibbs": partial(unswayed.GibbsClassifier, budget=BUDGET),
    "cover": partial(unswayed.CoverGibbsClassifier, budget=BUDGET),
}


def build(name, threat=THREAT):
    return LEARNERS[name](threat=threat, random_state=0)


def seconds(model, X, y, X_test, y_test, repeats=1):
    jobs = (
        partial(model.fit, X, y),
        partial(model.predict, X_test),
        partial(certify, model, X_test, y_test),
    )
    return np.array([timed(job, repeats)[1] for job in jobs])


def traced(job):
    """The job's CPU seconds, and the most bytes that it holds beyond its result."""
    tracemalloc.start()
    _result, spent = timed(job)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return spent, peak - kept


def by_rows(names=LEARNERS):
    """Each size is fitted. One model, fitted on 2,000 rows, then predicts and proves each size."""
    columns = "fit", "predict", "certify", "fit's memory / X", "certify's memory / X"
    print_header("20 generated columns, CPU seconds", "learner", "rows", *columns)
    for name in names:
        model = build(name).fit(*generated(2_000, 1))
        certify(model, *generated(100))  # loads the kernels
        for n_rows in (1_000, 100_000, 1_000_000):
            X, y = generated(n_rows)
            jobs = (
                partial(build(name).fit, X, y),
                partial(model.predict, X),
                partial(certify, model, X, y),
            )
            times, peaks = np.transpose([traced(job) for job in jobs])
            print_row(name, f"{n_rows:,}", *times, *peaks[::2] / X.nbytes)


def one_row(names=LEARNERS):
    columns = "predict", "certify", "save", "load"
    print_header("One row, and the model's file, CPU milliseconds", "learner", *columns)
    X, y = generated(1_000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        for name in names:
            model = build(name).fit(X, y)
            jobs = (
                partial(model.predict, X[:1]),
                partial(certify, model, X[:1]),
                partial(unswayed.save, model, path),
                partial(unswayed.load, path),
            )
            print_row(name, *(1000 * timed(job, 10)[1] for job in jobs))


def frames(names=("forest", "tree", "linear", "partition", "stable margin", "Gibbs")):
    jobs = "fit", "predict", "certify"
    columns = [f"{kind} {job}" for kind in ("pandas", "polars") for job in jobs]
    print_header("A frame's time over an array's", "learner", "rows", *columns)
    headings = [f"x{place}" for place in range(20)]
    kinds = (
        np.asarray,
        partial(pd.DataFrame, columns=headings),
        partial(pl.DataFrame, schema=headings),
    )
    for name in names:
        for n_rows, repeats in ((1_000, 20), (20_000, 3)):
            (X, y), (X_test, y_test) = generated(n_rows), generated(n_rows, 1)
            array, *others = (
                seconds(build(name), kind(X), y, kind(X_test), y_test, repeats) for kind in kinds
            )
            print_row(name, f"{n_rows:,}", *np.ravel(others / array))


def many_categories(n_rows=100_000, n_categories=10_000):
    X, y = generated(n_rows)
    shops = np.random.default_rng(1).integers(n_categories, size=n_rows)
    frame = pd.DataFrame(X[:, :5]).add_prefix("x").assign(shop=[f"s{shop}" for shop in shops])
    return frame, y ^ (shops % 10 == 0), Box(0.02, columns={"shop": "any"}, movers=[True])


def shapes(bench, names=LEARNERS):
    columns = "fit", "predict 1,000", "certify 1,000"
    print_header("Awkward shapes, CPU seconds", "table", "learner", *columns)
    tables = {
        "784 columns (mnist-2-vs-6)": (*bench.scaled("mnist-2-vs-6"), THREAT),
        "26 classes (letter)": (*bench.scaled("letter"), THREAT),
        "10,000 categories": many_categories(),
    }
    for title, (X, y, threat) in tables.items():
        for name in names:
            times = seconds(build(name, threat), X[1000:], y[1000:], X[:1000], y[:1000])
            print_row(title, name, *times)


def run(bench):
    one_row()
    frames()
    shapes(bench)
    by_rows()
