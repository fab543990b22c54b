"""Classifiers for tables, with row-by-row proofs against evasion and targeted poisoning."""

# Names load on first use, so that `--help` waits for neither numba nor sklearn.
lazy from unswayed import attacks, oracles, report, theory
lazy from unswayed.certificates import (
    Certificates,
    Distances,
    certify,
    min_distance,
    proven_accuracy_scorer,
)
lazy from unswayed.conflicts import accuracy_ceiling
lazy from unswayed.files.models import load, save
lazy from unswayed.learners.agnostic import AgnosticRobustClassifier
lazy from unswayed.learners.bagging import RobustBaggingClassifier
lazy from unswayed.learners.cover import CoverGibbsClassifier
lazy from unswayed.learners.gibbs import GibbsClassifier, paper_beta
lazy from unswayed.learners.partition import PartitionClassifier
lazy from unswayed.learners.public_randomness import PublicRandomnessClassifier
lazy from unswayed.learners.stable_margin import StableMarginClassifier
lazy from unswayed.threats import Ball, Box, Choices
lazy from unswayed.votes.importers.loading import load_booster

__version__ = "0.1.0"

__all__ = [
    "AgnosticRobustClassifier",
    "Ball",
    "Box",
    "Certificates",
    "Choices",
    "CoverGibbsClassifier",
    "Distances",
    "GibbsClassifier",
    "PartitionClassifier",
    "PublicRandomnessClassifier",
    "RobustBaggingClassifier",
    "StableMarginClassifier",
    "accuracy_ceiling",
    "attacks",
    "certify",
    "load",
    "load_booster",
    "min_distance",
    "oracles",
    "paper_beta",
    "proven_accuracy_scorer",
    "report",
    "save",
    "theory",
]
