"""Robust ERM oracles, each an estimator in its own right."""

lazy from unswayed.oracles.attack_driven import AttackDrivenClassifier
lazy from unswayed.oracles.augmented import AugmentedClassifier
lazy from unswayed.oracles.finite import FiniteClassifier
lazy from unswayed.oracles.linear import RobustLinearClassifier
lazy from unswayed.oracles.tree import RobustTreeClassifier

__all__ = [
    "AttackDrivenClassifier",
    "AugmentedClassifier",
    "FiniteClassifier",
    "RobustLinearClassifier",
    "RobustTreeClassifier",
]
