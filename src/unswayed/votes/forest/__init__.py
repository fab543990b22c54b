"""Sums of decision trees, and their exact verification."""

from unswayed.votes.forest.forest import Forest, pack_categories

__all__ = ["Forest", "pack_categories"]
