"""What the benchmarks share: data sets, the peers, a CPU clock and Markdown tables."""

import importlib.util
import json
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

# L-infinity radii on columns scaled to [0, 1], as in the peers' papers; 0.1 for sets not listed.
RADII = {
    "breast-cancer": 0.3,
    "diabetes": 0.05,
    "ionosphere": 0.2,
    "spambase": 0.05,
    "wine": 0.05,
    "cod-rna": 0.025,
    "mnist-1-vs-5": 0.3,
    "mnist-2-vs-6": 0.3,
}


def radius(name):
    return RADII.get(name, 0.1)


def generated(n_rows, seed=0):
    """20 uniform columns, and a noisy label that three of them decide."""
    random = np.random.default_rng(seed)
    X = random.random((n_rows, 20))
    return X, X[:, 0] + X[:, 1] * X[:, 2] + random.normal(0, 0.1, n_rows) > 0.75


@dataclass
class Bench:
    data: Path
    baselines: Path
    cache: Path

    def raw(self, name):
        """A set's columns as a frame, and its labels as 0, 1, ..."""
        frame = pd.read_csv(self.data / f"{name}.csv.gz")
        return frame.drop(columns="label"), np.unique(frame["label"], return_inverse=True)[1]

    def scaled(self, name):
        """The numeric columns, each scaled to [0, 1], of the rows that have them all."""
        frame, y = self.raw(name)
        X = frame.select_dtypes("number").to_numpy(float)
        complete = ~np.isnan(X).any(axis=1)
        X, y = X[complete], y[complete]
        spans = np.ptp(X, axis=0)
        return np.ascontiguousarray((X - X.min(axis=0)) / np.where(spans > 0, spans, 1)), y

    @cached_property
    def peers(self):
        """The module that runs GROOT, Veritas and Deep Partition Aggregation."""
        spec = importlib.util.spec_from_file_location("baselines", self.baselines)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def peer_figures(self, function, *arguments):
        """A peer's list of accuracies, computed once for each module and set of arguments."""
        key = joblib.hash((self.baselines.read_text(), function, arguments))
        file = self.cache / f"{key}.json"
        if not file.exists():
            figures = getattr(self.peers, function)(*arguments)
            file.write_text(json.dumps([float(figure) for figure in figures]))
        return json.loads(file.read_text())


def timed(function, repeats=1):
    """The function's result and its least CPU time in seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = function()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def print_row(*cells):
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_header(title, *names):
    print(f"\n### {title}\n")
    print_row(*names)
    print_row(*["---"] * len(names))
