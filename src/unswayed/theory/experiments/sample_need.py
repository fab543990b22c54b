"""The rows needed depend on the VC dimension, not on the size of U(x) nor on the columns."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.svm import SVC

from unswayed.estimator import Sample
from unswayed.learners.bagging import RobustBaggingClassifier
from unswayed.oracles.augmented import AugmentedClassifier
from unswayed.runtime.arrays import Floats, Ints
from unswayed.theory.criteria import grows_at_most_as
from unswayed.theory.instances.halfspaces import draw_separable
from unswayed.theory.instances.oracle import bag, binary_sample
from unswayed.theory.results import Check, Curve, Panel
from unswayed.theory.sampling import Trials, exponent
from unswayed.threats import Box, Choices

TITLE = "Sample need ignores the size of U and the number of columns"
ROWS = [16, 32, 64]
VARIANTS = [2, 8, 64]
COLUMNS = [2, 16, 128]
TARGET, RADIUS, TOLERANCE = 0.05, 0.2, 0.1


@dataclass(frozen=True)
class Sphere:
    """A hypothesis that says 1 outside a sphere about the origin: d = 1 in any dimension."""

    radius: float

    def predict(self, X: Floats) -> Ints:
        return (np.linalg.norm(X, axis=1) > self.radius).astype(np.int64)


def run(trials: Trials) -> tuple[list[Check], list[Panel]]:
    finite = trials.repeat(trials.pick(12, 50), partial(_polygon_risks, trials), ROWS)
    tolerant = trials.repeat(trials.pick(16, 200), partial(_sphere_risks, trials), ROWS)
    parts = [
        _report(trials, finite, VARIANTS, "|U|", "Halfspaces in the plane, U a polygon's corners"),
        _report(trials, tolerant, COLUMNS, "columns", f"Spheres (d = 1), tolerance {TOLERANCE}"),
    ]
    return [check for check, _ in parts], [panel for _, panels in parts for panel in panels]


def _report(
    trials: Trials, risks: Floats, sizes: list[int], what: str, title: str
) -> tuple[Check, list[Panel]]:
    found = trials.estimate(lambda means: exponent(sizes, _rows_needed(means)), risks, paired=True)
    needed, low, high = trials.estimate(_rows_needed, risks, paired=True)
    learning = [trials.curve(f"{what} = {size}", ROWS, risks[i]) for i, size in enumerate(sizes)]
    need = [
        Curve("measured", sizes, needed, (low, high)),
        Curve(f"if it grew like ln({what})", sizes, needed[0] * np.log2(sizes), guide=True),
    ]
    y_label = f"rows needed for {TARGET:.0%} risk"
    return grows_at_most_as(f"The {y_label}, against {what},", found, 0), [
        Panel(title, "training rows n", "robust risk", learning),
        Panel(f"Sample need against {what}", what, y_label, need),
    ]


def _rows_needed(risks: Floats) -> Floats:
    """Where each learning curve meets the target, on parallel straight lines in log-log."""
    height = np.log(risks / TARGET).mean(axis=1)
    return np.exp(np.log(ROWS).mean() - height / exponent(ROWS, risks, axis=1))


def _polygon_risks(trials: Trials, n: int) -> list[float]:
    """Plain ERM on expanded rows. Each row lies just far enough out for its own U(x)."""
    (rows, y), seed = draw_separable(n + 400, 2, 0, trials.random), trials.seed()
    oracle = AugmentedClassifier(SVC(kernel="linear", C=1e6))

    def risk(size: int) -> float:
        reach = _corners(rows, size)[..., 0].max(axis=1) - rows[:, 0]
        X = rows + np.outer((2 * y - 1) * reach, [1, 0])
        threat, members = Choices(partial(_corners, size=size)), trials.pick(3, 9)
        model = RobustBaggingClassifier(
            oracle, threat=threat, n_estimators=members, random_state=seed
        )
        answers = model.fit(X[:n], y[:n]).predict(_corners(X[n:], size).reshape(-1, 2))
        return float((answers.reshape(-1, size) != y[n:, None]).any(axis=1).mean())

    return [risk(size) for size in VARIANTS]


def _corners(X: Floats, size: int) -> Floats:
    """A regular polygon around each row, turned by an angle that differs from row to row."""
    angles = 1000 * X[..., 1:] + 2 * np.pi * np.arange(size) / size
    return X[..., None, :] + RADIUS * np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def _sphere_risks(trials: Trials, n: int) -> list[float]:
    """Train against the enlarged box, on rows that the target keeps under it; test on the box."""

    def risk(n_columns: int) -> float:
        X, reach = trials.random.normal(size=(2 * n + 400, n_columns)), RADIUS / np.sqrt(n_columns)
        target = Sphere(np.sqrt(n_columns - 2 / 3))  # about the median length
        y = target.predict(X)
        kept = target.predict(worst_corners(X, y, reach * (1 + TOLERANCE))) == y
        X, y = X[kept], y[kept]
        sample = binary_sample(X[:n], y[:n], Box(reach), TOLERANCE)
        model = bag(smallest_sphere, sample, trials.pick(3, 9), trials.seed())
        return float(np.mean(model.predict(worst_corners(X[n:], y[n:], reach)) != y[n:]))

    return [risk(n_columns) for n_columns in COLUMNS]


def smallest_sphere(sample: Sample) -> Sphere:
    farthest = np.maximum(-sample.region.low, sample.region.high)[sample.labels == 0]
    return Sphere(np.linalg.norm(farthest, axis=1).max(initial=0))


def worst_corners(X: Floats, y: Ints, reach: float) -> Floats:
    """The point of each box nearest to the origin for label 1, and farthest for label 0."""
    return np.sign(X) * np.maximum(np.abs(X) - (2 * y[:, None] - 1) * reach, 0)
