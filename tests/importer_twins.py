"""Checks of an imported model that ask only the original's `predict`."""

from decimal import Decimal
from itertools import product

import numpy as np
import pandas as pd
import sklearn
import xgboost
from twins import around, box_points

from unswayed import Box, certify
from unswayed.columns import Table
from unswayed.votes.importers import import_model
from unswayed.votes.importers.fields import minor

COLOURS = ["blue", "green", "red", "tan"]
SIZES = [2, 4, 8]
SKLEARN, XGBOOST = minor(sklearn.__version__), minor(xgboost.__version__)


def numbers(seed=0, n_classes=2, missing=0.0, n_rows=200):
    """Two columns on a coarse grid, so that rows and the ends of boxes land on thresholds."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-8, 9, (n_rows, 2)) / 10
    signal = X[:, 0] - np.abs(X[:, 1]) + rng.normal(0, 0.2, n_rows)
    gone = rng.random(X.shape) < missing
    X[gone], signal = np.nan, signal + 0.7 * gone[:, 0] - 0.7 * gone[:, 1]
    return X, np.argsort(np.argsort(signal)) * n_classes // n_rows


def mixed(seed=0, n_classes=2, missing=0.1, n_rows=300):
    """A frame with a number, a column of text and a column of whole numbers used as categories."""
    rng = np.random.default_rng(seed)
    colour, size = rng.integers(4, size=n_rows), rng.integers(3, size=n_rows)
    amount, gone = rng.integers(-8, 9, n_rows) * 12.5, rng.random((2, n_rows)) < missing
    signal = np.where(gone[0], 0.8, amount / 100) + np.where(gone[1], -1, colour % 2) - (size == 1)
    X = pd.DataFrame(
        {
            "the colour": pd.Series(np.array(COLOURS)[colour]).mask(gone[1]),
            "amount": np.where(gone[0], np.nan, amount),
            "size": np.array(SIZES)[size],
        }
    )
    signal += rng.normal(0, 0.3, n_rows)
    return X, np.argsort(np.argsort(signal)) * n_classes // n_rows


def cuts_of(subject):
    """Each column's thresholds in the copy. The tests add values that owe nothing to it."""
    votes = getattr(subject.vote, "variants", [subject.vote])
    for vote in votes:
        vote.check(subject.schema, len(subject.classes))
    forests = [f for v in votes for f in getattr(v, "members", [v]) if hasattr(f, "threshold")]
    cuts = []
    for column in range(len(subject.schema.columns)):
        own = [f.threshold[(f.feature == column) & (f.category_set < 0)] for f in forests]
        values = np.unique(np.concatenate([[0.0], *own]))
        cuts.append(values[np.abs(values) < 1e30])
    return cuts


def assert_mirrored(model, X, predict=None, extra=()):
    """The copy agrees with the original on each threshold, and a float either side of it."""
    subject = import_model(model, X)
    axes = []
    for cuts, column in zip(cuts_of(subject), X.T, strict=True):
        narrow = cuts.astype(np.float32)
        near = [np.nextafter(narrow, np.float32(end)) for end in (-np.inf, np.inf)]
        values = np.concatenate([around(cuts), narrow, *near, column, around(extra)])
        axes.append(np.unique(values))
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))
    table = Table.read(points, subject.schema)
    copied = subject.vote.predict(table)
    agree = subject.classes[copied] == (predict or model.predict)(points)
    scores = np.sort(subject.vote.scores(table))
    tied = scores[:, -1] - scores[:, -2] < getattr(subject.vote, "rounding", 0)
    assert (agree | tied).all() and agree.mean() > 0.98
    assert len(set(copied)) > 1


def ends(x, radius):
    """The furthest that each number gets, by adding in floats or on paper."""
    low, high = (
        [float(Decimal(str(v)) + sign * Decimal(str(radius))) for v in x] for sign in (-1, 1)
    )
    return np.minimum(x - radius, low), np.maximum(x + radius, high)


def assert_verdicts(cert, expected, predict, y):
    assert cert.verdict.tolist() == np.where(expected, "robust", "broken").tolist()
    assert (predict(cert.witness) != y)[~np.array(expected)].all()


def assert_enumerated(model, X, y, predict=None, radii=(0.1, 0.25), extra=()):
    """Verdicts are those of asking the original about every cell of each box."""
    predict, X, y = predict or model.predict, X[:25], y[:25]
    cuts = [np.append(own, extra) for own in cuts_of(import_model(model, X))]
    seen = set()
    for radius in radii:
        boxes = [box_points(x, *ends(x, radius), cuts) for x in X.astype(float)]
        owner = np.repeat(np.arange(len(X)), [len(box) for box in boxes])
        lost = np.bincount(owner, predict(np.concatenate(boxes)) != y[owner])
        cert = certify(model, X, y, threat=Box(radius))
        assert_verdicts(cert, lost == 0, predict, y)
        seen.update(cert.verdict[cert.prediction == y])
    assert seen == {"robust", "broken"}


def assert_enumerated_frame(model, X, y, colours, sizes, predict=None, radius=12.5):
    """As above for `mixed` frames. `colours` and `sizes` list what "any" can reach."""
    predict, X, y = predict or model.predict, X[:30], y[:30]
    subject = import_model(model, X)
    cuts = cuts_of(subject)[subject.schema.names.index("amount")]
    seen = set()
    for free in (), ("the colour",), ("size",):
        rows, owner = [], []
        for index, row in enumerate(X[["the colour", "amount", "size"]].itertuples(index=False)):
            x = np.array([row[1]], float)
            variants = product(
                colours if "the colour" in free else [row[0]],
                box_points(x, *ends(x, radius), [cuts])[:, 0],
                sizes if "size" in free else [row[2]],
            )
            rows += variants
            owner += [index] * (len(rows) - len(owner))
        frame = pd.DataFrame(rows, columns=["the colour", "amount", "size"])
        for name in X.select_dtypes("category"):
            values = [value for value in frame[name].unique() if value == value]
            known = [
                *X[name].cat.categories,
                *(v if isinstance(v, str) else int(v) for v in values),
            ]
            frame[name] = pd.Categorical(frame[name], list(dict.fromkeys(known)))
        frame = X.iloc[owner].reset_index(drop=True).assign(**frame)
        lost = np.bincount(owner, predict(frame) != y[owner])
        threat = Box(columns={"amount": radius, **dict.fromkeys(free, "any")})
        cert = certify(model, X, y, threat=threat)
        assert_verdicts(cert, lost == 0, predict, y)
        seen.update(cert.verdict[cert.prediction == y])
    assert seen == {"robust", "broken"}
