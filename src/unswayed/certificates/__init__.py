"""Proofs about predictions: `certify`, its result, and what is built on them."""

from unswayed.certificates.certify import certify, proven_accuracy_scorer
from unswayed.certificates.distance import Distances, min_distance
from unswayed.certificates.results import Certificates

__all__ = ["Certificates", "Distances", "certify", "min_distance", "proven_accuracy_scorer"]
