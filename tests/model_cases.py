"""One small fitted model of each kind that a model file can hold, and ways to edit such a file."""

import hashlib
import io
import json
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import unswayed as u
from unswayed import Ball, Box, oracles

FIXTURES = Path(__file__).parent / "files" / "format-1"
NUMERIC = ["size", "rate"]
PLAIN = Box(0.25, bounds=(0, None))
RICH = Box(
    columns={"size": (-0.5, np.inf), "rate": 0.25, "kind": {"a": ["b", None]}},
    bounds={"rate": (0, 4)},
    movers=["fraud"],
)


def rows(start, stop):
    """Rows from whole-number arithmetic, so that they are the same in every version of numpy."""
    i = np.arange(start, stop)
    X = pd.DataFrame({"size": i * 7 % 11 / 2, "rate": i * 5 % 7 / 2})
    X["kind"] = np.array(["a", "b", "c"])[i % 3]
    y = np.where((X["size"] + X["rate"] / 2 + (i % 3 == 0) > 3.5) ^ (i % 23 == 0), "fraud", "fine")
    X.loc[i % 19 == 5, "rate"] = np.nan
    return X, y


def _stump():
    return oracles.RobustTreeClassifier(max_depth=1)


def _hinge():
    return oracles.RobustLinearClassifier(time_limit=0)


def _reference():
    return rows(200, 212)[0][NUMERIC] + 0.125


def _own_hypotheses():
    return [fitted("tree"), fitted("drawn-tree")]


_MIXED = {
    "bagging": lambda: u.RobustBaggingClassifier(threat=RICH, n_estimators=3),
    "bagged-stumps": lambda: u.RobustBaggingClassifier(_stump(), threat=RICH, n_estimators=3),
    "linear": lambda: _hinge().set_params(threat=Ball(0.25, 1)),
    "finite": lambda: oracles.FiniteClassifier("intervals", threat=RICH),
    "partition-text": lambda: u.PartitionClassifier(n_partitions=7),
}
_NUMERIC = {
    "tree": lambda: oracles.RobustTreeClassifier(PLAIN, max_depth=2),
    "bagged-linear": lambda: u.RobustBaggingClassifier(_hinge(), threat=PLAIN, n_estimators=3),
    "agnostic": lambda: u.AgnosticRobustClassifier(threat=PLAIN, n_estimators=3, time_limit=None),
    "nested": lambda: u.RobustBaggingClassifier(
        u.RobustBaggingClassifier(_stump(), n_estimators=3), threat=PLAIN, n_estimators=2
    ),
    "finite-list": lambda: oracles.FiniteClassifier(_own_hypotheses(), threat=PLAIN),
    "attack-driven": lambda: oracles.AttackDrivenClassifier(_stump(), max_passes=1),
    "augmented": lambda: oracles.AugmentedClassifier(_stump()),
    "gibbs": lambda: u.GibbsClassifier(budget=2, threat=PLAIN, threshold="random"),
    "gibbs-stumps": lambda: u.GibbsClassifier("stumps", budget=2, threat=PLAIN),
    "gibbs-trees": lambda: u.GibbsClassifier("trees", budget=2, reference=_reference()[:4]),
    "gibbs-list": lambda: u.GibbsClassifier(_own_hypotheses(), threat=PLAIN),
    "cover": lambda: u.CoverGibbsClassifier(budget=2, threat=PLAIN),
    "cover-halfspaces": lambda: u.CoverGibbsClassifier(
        "halfspaces", subsample="secret", subsample_size=3
    ),
    "partition": lambda: u.PartitionClassifier(n_partitions=5, spread=2, reference=_reference()),
    "partition-trees": lambda: u.PartitionClassifier(
        _stump(), threat=PLAIN, n_partitions=3, threshold=0.4
    ),
    "stable-margin": lambda: u.StableMarginClassifier(1, threat=PLAIN, reference=_reference()),
    "public-randomness": lambda: u.PublicRandomnessClassifier(
        u.RobustBaggingClassifier(n_estimators=2, random_state=0)
    ),
}
CASES = [*_MIXED, *_NUMERIC, "drawn-tree", "gibbs-union"]


@cache
def fitted(case):
    if case == "drawn-tree":
        return fitted("gibbs-stumps").draw(0)
    X, y = rows(0, 60)
    if case == "gibbs-union":  # its size is quadratic in the columns
        return u.GibbsClassifier("trees", budget=2, threat=PLAIN).fit(X[["size"]], y)
    model = (_MIXED | _NUMERIC)[case]().set_params(random_state=1)
    return model.fit(X if case in _MIXED else X[NUMERIC].fillna(0), y)


def answers(model, case, time_limit=None):
    """All that the model says about some new rows, as plain lists."""
    X, y = rows(100, 112)
    X = X if case in _MIXED else X[NUMERIC].fillna(0)
    said = {"prediction": model.predict(X).tolist()}
    if hasattr(model, "as_subject"):
        found = u.certify(model, X, y, time_limit=time_limit)
        said |= {"verdict": found.verdict.tolist(), "poison_radius": found.poison_radius.tolist()}
    return said


def unpack(path):
    """A file's JSON document and its arrays by entry name."""
    with np.load(path, allow_pickle=False) as archive:
        arrays = {f"{name}.npy": archive[name] for name in archive if name != "model.json"}
        return json.loads(archive["model.json"]), arrays


def signed(document, arrays, compression=zipfile.ZIP_STORED):
    """The bytes of a file with a valid checksum, whatever it holds. Bytes go in as they are."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        text = document if isinstance(document, bytes) else json.dumps(document)
        archive.writestr("model.json", text)
        for name, array in arrays.items():
            with archive.open(name, "w") as entry:
                entry.write(array) if isinstance(array, bytes) else np.save(entry, array)
        archive.comment = bytes(64)
    return resigned(buffer.getvalue())


def resigned(content):
    return content[:-64] + hashlib.sha256(content[:-64]).hexdigest().encode()


def places(node):
    """Each (container, key) in a JSON value."""
    if isinstance(node, list | dict):
        for key in range(len(node)) if isinstance(node, list) else node:
            yield node, key
            yield from places(node[key])
