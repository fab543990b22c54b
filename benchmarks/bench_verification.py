"""`certify` against Veritas: the same model, rows and radius, one thread, 1 s a row."""

import numpy as np
import veritas
from common import geometric_mean, print_header, print_row, radius, timed
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

from unswayed import Box, RobustBaggingClassifier, certify
from unswayed.certificates.subjects import subject_of

OWN_SETS = "spambase", "wine", "cod-rna", "phishing-url"
OTHER_SETS = "banknote", "ionosphere", "diabetes", "spambase", "wine", "mnist-2-vs-6", "pendigits"
COLUMNS = "Set", "Model", "Radius", "Rows", "Robust", "Veritas s", "Ours s", "Ratio", "Undecided"


def split(bench, name):
    X, y = bench.scaled(name)
    return train_test_split(X, y, test_size=min(1000, len(y) // 2), random_state=0, stratify=y)


def to_addtree(forest, positive=1, negative=0):
    """One class's lead over another as a Veritas model, which tests `x < split`."""
    model = veritas.AddTree(1, veritas.AddTreeType.REGR)
    model.set_base_score(0, forest.base[positive] - forest.base[negative])
    leads = forest.values[:, positive] - forest.values[:, negative]
    ends = [*forest.roots[1:], len(forest.feature)]
    for root, end in zip(forest.roots, ends, strict=True):
        if not leads[forest.left[root:end][forest.feature[root:end] < 0]].any():
            continue
        tree = model.add_tree()
        waiting = [(root, tree.root(), {})]
        while waiting:
            node, copy, box = waiting.pop()
            column, cut = int(forest.feature[node]), np.nextafter(forest.threshold[node], np.inf)
            low, high = box.get(column, (-np.inf, np.inf))
            if column < 0:
                tree.set_leaf_value(copy, 0, leads[forest.left[node]])
            elif not low < cut < high:  # Veritas rejects a side that nothing reaches
                waiting.append((forest.right[node] if cut <= low else forest.left[node], copy, box))
            else:
                tree.split(copy, column, cut)
                waiting.append((forest.left[node], tree.left(copy), {**box, column: (low, cut)}))
                waiting.append((forest.right[node], tree.right(copy), {**box, column: (cut, high)}))
    return model


class Veritas:
    """Veritas decides two classes; more are taken a pair at a time, until one breaks the row."""

    def __init__(self, peers, model, X):
        self.peers, self.model, self.n_classes = peers, model, len(model.classes_)
        if self.n_classes == 2 and not hasattr(model, "vote_"):
            self.pairs = {(0, 1): peers.library_to_addtree(model)}
        else:
            forest, classes = subject_of(model, X).vote, range(self.n_classes)
            self.pairs = {(a, b): to_addtree(forest, b, a) for b in classes for a in range(b)}

    def decide(self, X, y, eps):
        peers, witnesses = self.peers, X.copy()
        status = np.where(self.model.predict(X) == y, peers.ROBUST, peers.BROKEN)
        for (a, b), pair in self.pairs.items():
            rows = np.flatnonzero(((y == a) | (y == b)) & (status != peers.BROKEN))
            if len(rows):
                limit = 1.0 / (self.n_classes - 1)
                found, _, points = peers.veritas_decide(pair, X[rows], y[rows] == b, eps, limit)
                status[rows[found != peers.ROBUST]] = found[found != peers.ROBUST]
                witnesses[rows[found == peers.BROKEN]] = points[found == peers.BROKEN]
        broken = np.flatnonzero(status == peers.BROKEN)
        if len(broken):
            status[broken[self.model.predict(witnesses[broken]) == y[broken]]] = peers.UNDECIDED
        return status


def race(bench, name, kind, model, X, y, radii):
    """Print a row for each radius; return the ratios and both sides' undecided counts.

    Our time includes importing the model; Veritas's does not.
    """
    peers, rival, results = bench.peers, Veritas(bench.peers, model, X), []
    for eps in radii:
        certify(model, X[:2], threat=Box(eps))
        ours, seconds = timed(lambda eps=eps: certify(model, X, y, threat=Box(eps)))
        theirs, their_seconds = timed(lambda eps=eps: rival.decide(X, y, eps))
        assert not ((ours.verdict == "robust") & (theirs == peers.BROKEN)).any()
        assert not ((ours.verdict == "broken") & (theirs == peers.ROBUST)).any()
        undecided = (theirs == peers.UNDECIDED).sum(), (ours.verdict == "unknown").sum()
        ratio, left = their_seconds / seconds, "{} / {}".format(*undecided)
        print_row(
            name, kind, eps, len(y), ours.proven_accuracy(), their_seconds, seconds, ratio, left
        )
        results.append((ratio, *undecided))
    return results


def summarise(results):
    ratios, theirs, ours = np.transpose(results)
    print(
        f"\nGeometric mean {geometric_mean(ratios):.1f}, least {ratios.min():.1f}; "
        f"undecided: Veritas {theirs.sum():.0f}, ours {ours.sum():.0f}."
    )


def own_forests(bench):
    print_header("Proving our forests (undecided: Veritas / ours)", *COLUMNS)
    results = []
    for name in OWN_SETS:
        X, X_test, y, y_test = split(bench, name)
        model = RobustBaggingClassifier(threat=Box(radius(name)), random_state=0).fit(X, y)
        results += race(bench, name, "ours", model, X_test, y_test, [radius(name)])
    summarise(results)


def other_models(bench):
    print_header("Proving other libraries' models (undecided: Veritas / ours)", *COLUMNS)
    results, imports = [], []
    for name in OTHER_SETS:
        X, X_test, y, y_test = split(bench, name)
        models = {
            "forest, 100": RandomForestClassifier(random_state=0),
            "XGBoost, 100": XGBClassifier(n_jobs=1),
        }
        if name in ("banknote", "ionosphere"):
            models["forest, 1,000"] = RandomForestClassifier(1000, random_state=0)
        if name in ("spambase", "wine"):
            models["XGBoost, 1,000"] = XGBClassifier(
                n_estimators=1000, learning_rate=0.05, n_jobs=1
            )
        for kind, model in models.items():
            model.fit(X, y)
            radii = radius(name) / 10, radius(name)
            results += race(bench, name, kind, model, X_test, y_test, radii)
            if y.max() == 1:
                ours = timed(lambda model=model, X=X: subject_of(model, X[:1]).vote.layout, 3)[1]
                theirs = timed(lambda model=model: bench.peers.library_to_addtree(model))[1]
                imports.append(theirs / ours)
    summarise(results)
    print(f"Import: {geometric_mean(imports):.1f} times faster, least {min(imports):.1f}.")


def run(bench):
    own_forests(bench)
    other_models(bench)
