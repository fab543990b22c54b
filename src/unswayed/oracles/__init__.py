"""Robust ERM oracles, each an estimator in its own right."""

from importlib import import_module
from typing import Any

_HOMES = {
    "AttackDrivenClassifier": "attack_driven",
    "AugmentedClassifier": "augmented",
    "FiniteClassifier": "finite",
    "RobustLinearClassifier": "linear",
    "RobustTreeClassifier": "tree",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"unswayed.oracles.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'unswayed.oracles' has no attribute {name!r}")
