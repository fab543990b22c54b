"""Linear models that minimise robust loss."""

from unswayed.oracles.linear.classifier import RobustLinearClassifier

__all__ = ["RobustLinearClassifier"]
