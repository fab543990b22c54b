"""A margin model on which no training row has more than a fixed influence."""

from unswayed.learners.stable_margin.classifier import StableMarginClassifier

__all__ = ["StableMarginClassifier"]
