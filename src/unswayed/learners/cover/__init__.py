"""The exponential mechanism over covers that are built from the data: any VC class."""

from unswayed.learners.cover.classifier import CoverGibbsClassifier, paper_subsample_size

__all__ = ["CoverGibbsClassifier", "paper_subsample_size"]
