"""The only classes that a model file can name.

Names on the left are part of the format, as are each class's fields and parameters: never
change one, and give a new field a default. Paths on the right may move.
"""

from functools import cache
from importlib import import_module

ESTIMATORS = {
    "agnostic": "AgnosticRobustClassifier",
    "attack-driven": "oracles.AttackDrivenClassifier",
    "augmented": "oracles.AugmentedClassifier",
    "bagging": "RobustBaggingClassifier",
    "cover-gibbs": "CoverGibbsClassifier",
    "drawn-tree": "learners.gibbs.drawn.DrawnTree",
    "finite": "oracles.FiniteClassifier",
    "gibbs": "GibbsClassifier",
    "linear": "oracles.RobustLinearClassifier",
    "partition": "PartitionClassifier",
    "public-randomness": "PublicRandomnessClassifier",
    "stable-margin": "StableMarginClassifier",
    "tree": "oracles.RobustTreeClassifier",
}
THREATS = {"ball": "Ball", "box": "Box"}
RECORDS = {
    "column": "columns.Column",
    "respelt-column": "learners.spelling.RespeltColumn",
    "schema": "columns.Schema",
    "forest": "votes.forest.Forest",
    "nested-forest": "votes.forest.nested.NestedForest",
    "majority": "votes.majority.Majority",
    "opaque": "votes.opaque.Opaque",
    "linear-scores": "votes.halfspaces.LinearScores",
    "linear-majority": "votes.halfspaces.LinearMajority",
    "stumps": "votes.stumps.Stumps",
    "stump-majority": "votes.stump_majority.StumpMajority",
    "plan": "learners.partition.plan.Plan",
    "tally": "learners.partition.tally.Tally",
    "margins": "votes.margins.Margins",
    "ruler": "votes.margins.Ruler",
    "decision": "votes.mixtures.Decision",
    "grid": "learners.gibbs.grid.Grid",
    "grid-mixture": "votes.mixtures.GridMixture",
    "halfspace-mixture": "votes.mixtures.halfspaces.HalfspaceMixture",
    "list-mixture": "learners.gibbs.listed.ListMixture",
    "stump-mixture": "votes.mixtures.StumpMixture",
    "list-posterior": "learners.gibbs.listed.ListPosterior",
    "stump-posterior": "learners.gibbs.stumps.StumpPosterior",
    "union-mixture": "votes.mixtures.UnionMixture",
    "union-posterior": "learners.gibbs.union.UnionPosterior",
    "tree-posterior": "learners.gibbs.trees.TreePosterior",
}
KINDS = ESTIMATORS | THREATS | RECORDS


@cache
def class_of(kind: str) -> type:
    """Imported on first use, so that a file costs only the modules that it needs."""
    module, _, name = f"unswayed.{KINDS[kind]}".rpartition(".")
    return getattr(import_module(module), name)


def kind_of(cls: type) -> str | None:
    """The name of exactly this class. A subclass has none, as its code would be lost."""
    alike = (kind for kind, path in KINDS.items() if path.rpartition(".")[2] == cls.__name__)
    return next((kind for kind in alike if class_of(kind) is cls), None)
