"""Gibbs stumps on a million rows, against sorting the same columns."""

from functools import partial

import numpy as np
from common import print_header, print_row, timed

from unswayed import GibbsClassifier

N_ROWS, N_COLUMNS = 1_000_000, 20
COLUMNS = {
    "standard normal": lambda z: z,
    "log-normal amounts": lambda z: np.round(np.exp(4 + z), 2),
    "counts": lambda z: np.floor(np.exp(1 + z)),
    "1,000,000 + normal": lambda z: 1e6 + z,
    "normal times 1,000,000": lambda z: 1e6 * z,
}


def run(bench):
    print_header(
        f"Gibbs stumps, {N_ROWS:,} rows by {N_COLUMNS} columns: CPU seconds",
        "Columns",
        "Fit",
        "np.sort(X, axis=0)",
        "np.sort, contiguous",
        "np.argsort, contiguous",
        "Fit over contiguous np.sort",
    )
    noise = np.random.default_rng(0).normal(size=(N_ROWS, N_COLUMNS))
    y = noise[:, : N_COLUMNS // 2].sum(axis=1) > 0
    model = GibbsClassifier("stumps", budget=1000, classes=[False, True]).fit(noise[:100], y[:100])
    for name, shape in COLUMNS.items():
        X = shape(noise)
        by_column = np.ascontiguousarray(X.T)
        jobs = (
            partial(model.fit, X, y),
            partial(np.sort, X, axis=0),
            partial(np.sort, by_column),
            partial(np.argsort, by_column),
        )
        seconds = [timed(job, repeats=3)[1] for job in jobs]
        print_row(name, *seconds, seconds[0] / seconds[2])
