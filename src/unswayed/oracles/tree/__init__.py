"""Decision trees that minimise robust loss."""

from unswayed.oracles.tree.classifier import RobustTreeClassifier

__all__ = ["RobustTreeClassifier"]
