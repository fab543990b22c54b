"""Rows of different classes whose U(x) meet, and the limit that they put on any classifier."""

from unswayed.conflicts.ceiling import accuracy_ceiling

__all__ = ["accuracy_ceiling"]
