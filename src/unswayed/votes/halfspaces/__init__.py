"""Linear models, their majorities, and the verification of both."""

from unswayed.votes.halfspaces.linear import LinearScores
from unswayed.votes.halfspaces.majority import LinearMajority
from unswayed.votes.halfspaces.terms import term_starts

__all__ = ["LinearMajority", "LinearScores", "term_starts"]
