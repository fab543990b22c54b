"""A vote over disjoint subsamples, chosen by a hash of each row's contents."""

from unswayed.learners.partition.classifier import PartitionClassifier

__all__ = ["PartitionClassifier"]
