"""The exponential mechanism over covers that are built from the data: any VC class."""

from unswayed.learners.cover.classifier import CoverGibbsClassifier

__all__ = ["CoverGibbsClassifier"]
