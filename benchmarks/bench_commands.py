"""Each command on 300,000 rows, against pandas.read_csv and the same library calls."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from common import print_header, print_row, timed

import unswayed
from unswayed import Box, RobustBaggingClassifier, certify
from unswayed.attacks import smallest_poisoning
from unswayed.cli import main
from unswayed.files.tables import Request, read_table

ROWS = 300_000
THREAT = Box(0.01)


def write_table(bench):
    """cod-rna's training and test rows together, scaled to [0, 1]."""
    parts = [bench.raw(name) for name in ("cod-rna", "cod-rna-test")]
    X = pd.concat([X for X, _ in parts])
    labels = np.array(["other", "rna"])[np.concatenate([y for _, y in parts])]
    table = ((X - X.min()) / (X.max() - X.min())).round(6).assign(label=labels)
    table.sample(ROWS, random_state=0).to_csv("table.csv", index=False)
    table.sample(500, random_state=0).to_csv("small.csv", index=False)


def read(path):
    X = pd.read_csv(path)
    return X, X.pop("label")


def forest(threat):
    return RobustBaggingClassifier(threat=threat, random_state=0)


def fit(path):
    unswayed.save(forest(THREAT).fit(*read(path)), "model.npz")


def predict(path):
    certify(unswayed.load("model.npz"), read(path)[0])


def verify(path):
    certify(unswayed.load("model.npz"), *read(path))


def audit(path):
    X, y = read(path)
    cut = len(X) // 5
    for threat in (None, THREAT):
        certify(forest(threat).fit(X[cut:], y[cut:]), X[:cut], y[:cut], threat=THREAT)
    unswayed.accuracy_ceiling(X[:cut], y[:cut], THREAT)


def attack(path):
    X, y = read(path)
    smallest_poisoning(forest(None), X[1:], y[1:], X[:1], 1, kinds="insertion")


COMMANDS = {
    fit: "fit {} --target label --epsilon 0.01 --output model.npz",
    predict: "predict model.npz {} --output rows.csv",
    verify: "verify model.npz {} --target label",
    audit: "audit {} --target label --epsilon 0.01",
    attack: "attack {} --target label --row 2 --poison 1 --kind insertion --output rows.csv",
}


def command(line):
    with contextlib.redirect_stdout(io.StringIO()):
        code = main([*line.split(), "--jobs", "1"])
    assert code in (0, 1), line


def whole_processes():
    """In this order and from an empty compile cache, so that the first demo compiles."""
    print_header("A whole process, on every core", "command", "wall time, s")
    environment = {**os.environ, "NUMBA_CACHE_DIR": os.path.abspath("kernels")}
    reproduce = "reproduce --output figures"
    for line in ("demo", "demo", "--help", reproduce, f"{reproduce} --quick"):
        words, start = [sys.executable, "-m", "unswayed", *line.split()], time.perf_counter()
        subprocess.run(words, check=True, capture_output=True, env=environment)
        print_row(line, time.perf_counter() - start)


def run(bench):
    bench = replace(bench, data=bench.data.resolve())
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_table(bench)
        for line in COMMANDS.values():  # load modules and kernels before anything is timed
            command(line.format("small.csv"))
        print_header(f"Commands on {ROWS:,} rows (CPU s)", "", "ours", "pandas + library", "ratio")
        ours = timed(lambda: read_table("table.csv", Request(target="label")), 3)[1]
        theirs = timed(lambda: read("table.csv"), 3)[1]
        print_row("reading alone", ours, theirs, ours / theirs)
        for calls, line in COMMANDS.items():
            ours = timed(partial(command, line.format("table.csv")))[1]
            theirs = timed(partial(calls, "table.csv"))[1]
            print_row(calls.__name__, ours, theirs, ours / theirs)
        whole_processes()
