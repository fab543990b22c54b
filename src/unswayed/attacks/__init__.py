"""Poisoning attacks that refit the model: upper bounds to set beside the proven radii."""

from unswayed.attacks.results import Poisoning
from unswayed.attacks.search import KINDS, smallest_poisoning

__all__ = ["KINDS", "Poisoning", "smallest_poisoning"]
