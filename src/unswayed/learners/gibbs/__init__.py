"""The exponential mechanism over a class that is fixed before any row is read."""

from unswayed.learners.gibbs.classifier import GibbsClassifier
from unswayed.learners.gibbs.mechanism import paper_beta

__all__ = ["GibbsClassifier", "paper_beta"]
