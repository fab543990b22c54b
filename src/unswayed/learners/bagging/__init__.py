"""Bagged robust ERM: an unweighted vote of oracle calls on bootstraps of random prefixes."""

from unswayed.learners.bagging.classifier import RobustBaggingClassifier

__all__ = ["RobustBaggingClassifier"]
