"""Weighted mixtures of hypotheses, in log space: the votes of the exponential mechanism."""

from unswayed.votes.mixtures.columnwise import UnionMixture
from unswayed.votes.mixtures.grid import GridMixture
from unswayed.votes.mixtures.mixture import Decision, Mixture
from unswayed.votes.mixtures.stumps import StumpMixture

__all__ = ["Decision", "GridMixture", "Mixture", "StumpMixture", "UnionMixture"]
