"""Poison, refit from the raw table, and look: the slow counterparts of poison radii."""

from itertools import combinations, combinations_with_replacement

import numpy as np
import pandas as pd
from sklearn.base import clone

from unswayed.columns import Table


def refit(model, X, y):
    """The same constructor call, with the fitted model's seed, on another table."""
    return clone(model).set_params(random_state=model.seed_).fit(X, y)


def edited(X, y, deleted=(), rows=None, labels=()):
    """The table without the positions `deleted`, and with `rows` added. Arrays or frames."""
    kept = np.delete(np.arange(len(y)), list(deleted))
    y = np.array([*np.asarray(y)[kept], *labels])
    if isinstance(X, pd.DataFrame):
        return pd.concat([X.iloc[kept], *([rows] if len(labels) else [])], ignore_index=True), y
    return np.concatenate([X[kept], *([rows] if len(labels) else [])]), y


def every_poisoning(X, y, pool, most):
    """(cost, X, y) for all deletions, and insertions of pool rows with any label, up to `most`.

    Tables that lose a class are left out, as certificates are about the same set of labels.
    """
    classes = np.unique(y)
    offers = [(row, label) for row in range(len(pool)) for label in classes]
    for cost in range(1, most + 1):
        for n_deleted in range(cost + 1):
            for deleted in combinations(range(len(y)), n_deleted):
                for added in combinations_with_replacement(offers, cost - n_deleted):
                    rows, labels = [row for row, _ in added], [label for _, label in added]
                    table = edited(X, y, deleted, pool.take(rows, axis=0), labels)
                    if len(np.unique(table[1])) == len(classes):
                        yield cost, *table


def assert_radii_hold(model, certificates, poisonings, points, owners=None):
    """No poisoning within a row's radius changes its prediction at any of its points.

    `owners` gives each point's row; by default the points are the certified rows themselves.
    Returns how many (poisoning, point) pairs were inside a radius, to show the test has teeth.
    """
    owners = np.arange(len(certificates)) if owners is None else np.asarray(owners)
    radius, label = certificates.poison_radius[owners], certificates.prediction[owners]
    checked = 0
    for cost, X, y in poisonings:
        covered = radius >= cost
        if covered.any():
            assert (refit(model, X, y).predict(points) == label)[covered].all()
            checked += covered.sum()
    return checked


def mixed_table(n_rows, seed=0, n_classes=2):
    """A raw frame of floats with gaps, whole numbers and text, and labels that follow it."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    amount = 1000 + 50 * (y + rng.normal(0, 0.4, n_rows))
    kind = np.where(rng.random(n_rows) < 0.8, y, rng.integers(0, 4, n_rows))
    columns = {
        "amount": np.where(rng.random(n_rows) < 0.1, np.nan, amount),
        "links": rng.poisson(1 + 3 * y),
        "country": [f"c{code}" for code in kind],
    }
    return pd.DataFrame(columns), y


def leaks(X, y):
    """(name, cost, X, y): edits of a `mixed_table` that expose anything shared by all rows."""
    label, other = y[0], y[1]

    def inserted(**cells):
        return edited(X, y, (), X.iloc[:1].assign(**cells), [other])

    order = np.random.default_rng(0).permutation(len(y))
    yield "shuffle", 0, X.iloc[order], y[order]
    yield "column types", 0, X.astype({"links": float, "country": "category"}), y
    yield "negative zero", 0, X.assign(links=np.where(X["links"] == 0, -0.0, X["links"])), y
    yield "outlier", 1, *inserted(amount=1e300, links=-(10**9))
    yield "tiny number", 1, *inserted(amount=5e-324)
    yield "new category", 1, *inserted(country="a first name")
    yield "missing values", 1, *inserted(amount=np.nan, links=np.nan, country=None)
    yield "fraction among integers", 1, *inserted(links=0.5)
    yield "duplicate", 1, *edited(X, y, (), X.iloc[:1], [label])
    yield "first row deleted", 1, *edited(X, y, [0])
    yield "extreme row deleted", 1, *edited(X, y, [X["amount"].argmax()])
    yield "label flip", 2, *edited(X, y, [0], X.iloc[:1], [other])


def score_leads(model, X):
    """(rows, classes, classes): each class's score minus each other's."""
    scores = model.vote_.scores(Table.read(X, model.schema_))
    return scores[:, :, None] - scores[:, None, :]


def assert_steps_hold(model, X, y, points, slack=1e-9):
    """Each of `leaks` moves every lead of a model fitted on X, y by at most its steps."""
    before = score_leads(model, points)
    for name, cost, *table in leaks(X, y):
        moved = np.abs(score_leads(refit(model, *table), points) - before)
        assert (moved <= cost * (model.step_ + slack)).all(), name
