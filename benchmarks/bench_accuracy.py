"""Proven accuracy at default settings, beside GROOT's forest and published robust boosting."""

import gzip
from pathlib import Path

import numpy as np
from common import print_header, print_row, radius
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, train_test_split

from unswayed import Box, RobustBaggingClassifier, certify

# Other splits of these sets helped to choose the defaults, as did training rows of the large ones.
TUNED = ["banknote", "breast-cancer", "diabetes", "haberman", "ionosphere", "sonar", "spambase"]
OTHERS = [
    *("blood-transfusion", "climate-model-simulation", "cylinder-bands", "parkinsons"),
    *("planning-relax", "wine"),
]
SECURITY = ["phishing-websites", "phishing-url", "pdf-malware", "pe-malware", "android-malware"]
PUBLISHED = {"cod-rna": 21.3, "mnist-1-vs-5": 1.3, "mnist-2-vs-6": 3.8, "fashion-mnist": 8.0}
TRAINING_ROWS = {"mnist-1-vs-5": 12_163, "mnist-2-vs-6": 11_876}
FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
SANDAL, SNEAKER = 5, 7


def ours(X, y, X_test, y_test, eps):
    model = RobustBaggingClassifier(threat=Box(eps), random_state=0).fit(X, y)
    return certify(model, X_test, y_test).proven_accuracy(), model.score(X_test, y_test)


def groot(peers, X, y, X_test, y_test, eps):
    model = peers.fit_groot(X, y, eps)[0]
    verdicts = peers.veritas_decide(peers.groot_to_addtree(model), X_test, y_test, eps)[0]
    return np.mean(verdicts == peers.ROBUST), np.mean(model.predict(X_test) == y_test)


def cross_validated(bench, title, names, n_folds=5):
    columns = "majority class", "ours, proven", "ours, clean", "GROOT, proven", "GROOT, clean"
    print_header(title, "set", *columns)
    table = []
    for name in names:
        X, y = bench.scaled(name)
        folds = list(StratifiedKFold(5, shuffle=True, random_state=1).split(X, y))[:n_folds]
        splits = [(X[a], y[a], X[b], y[b], radius(name)) for a, b in folds]
        scores = [[*ours(*split), *groot(bench.peers, *split)] for split in splits]
        table.append([np.bincount(y).max() / len(y), *np.mean(scores, axis=0)])
        print_row(name, *table[-1])
    print_row("mean", *np.mean(table, axis=0))


def fashion(part):
    def read(kind, header):
        packed = (FASHION / f"{part}-{kind}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    images, labels = read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8)
    chosen = np.isin(labels, [SANDAL, SNEAKER])
    return images[chosen] / 255, labels[chosen]


def standard_split(bench, name):
    if name == "fashion-mnist":
        return *fashion("train"), *fashion("t10k")
    frame, y = bench.raw(name)
    X = frame.to_numpy(float)
    if name in TRAINING_ROWS:
        cut = TRAINING_ROWS[name]
        return X[:cut] / 255, y[:cut], X[cut:] / 255, y[cut:]
    test, y_test = bench.raw(f"{name}-test")
    least, span = X.min(axis=0), np.ptp(X, axis=0)
    return (X - least) / span, y, (test.to_numpy(float) - least) / span, y_test


def beside_published(bench):
    print_header("Test error, %", "set", "ours, robust", "ours, clean", "published, robust")
    for name, published in PUBLISHED.items():
        if name != "fashion-mnist" or FASHION.exists():
            scores = ours(*standard_split(bench, name), radius(name))
            print_row(name, *(100 - 100 * score for score in scores), published)


def at_radius_zero(bench):
    print_header("Accuracy at radius zero", "set", "ours", "scikit-learn's forest")
    for name in ("wine", "phishing-url", "credit-default", "pendigits", "letter"):
        X, X_test, y, y_test = train_test_split(*bench.scaled(name), random_state=1)
        models = RobustBaggingClassifier(random_state=0), RandomForestClassifier(random_state=0)
        print_row(name, *(model.fit(X, y).score(X_test, y_test) for model in models))


def run(bench):
    cross_validated(bench, "Accuracy, five folds", TUNED)
    cross_validated(bench, "The rest of GROOT's sets, five folds", OTHERS)
    cross_validated(bench, "Malware and phishing, one fold", SECURITY, n_folds=1)
    beside_published(bench)
    at_radius_zero(bench)
