"""Classifiers for tables, with row-by-row proofs against evasion and targeted poisoning."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `unswayed --help` does not wait for numba and scikit-learn.
_HOMES = {
    "Ball": "threats",
    "Box": "threats",
    "Choices": "threats",
    "accuracy_ceiling": "conflicts",
    "Certificates": "certificates",
    "Distances": "certificates",
    "certify": "certificates",
    "min_distance": "certificates",
    "proven_accuracy_scorer": "certificates",
    "AgnosticRobustClassifier": "learners.agnostic",
    "CoverGibbsClassifier": "learners.cover",
    "GibbsClassifier": "learners.gibbs",
    "PartitionClassifier": "learners.partition",
    "RobustBaggingClassifier": "learners.bagging",
    "StableMarginClassifier": "learners.stable_margin",
    "PublicRandomnessClassifier": "learners.public_randomness",
    "paper_beta": "learners.gibbs",
    "load": "files.models",
    "save": "files.models",
}
_PACKAGES = ("attacks", "oracles", "report", "theory")

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"unswayed.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        return import_module(f"unswayed.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("unswayed")
    raise AttributeError(f"module 'unswayed' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
