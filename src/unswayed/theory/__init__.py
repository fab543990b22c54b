"""The papers' bounds, their hard instances, and experiments that check their results."""

from unswayed.learners.cover import paper_subsample_size
from unswayed.learners.gibbs import paper_beta
from unswayed.theory.bounds import (
    Bound,
    agnostic_excess_bound,
    cover_size_bound,
    deterministic_error_lower_bound,
    ensemble_size,
    finite_excess_bound,
    poisoned_excess_bound,
    poisoned_excess_lower_bound,
    robust_risk_bound,
    stability_bound,
    temperature,
)
from unswayed.theory.dimensions import dual_vc_dimension, vc_dimension
from unswayed.theory.experiments import EXPERIMENTS, reproduce
from unswayed.theory.instances.coins import (
    Coins,
    hard_prior,
    majority_rule,
    mechanism_rule,
    subsample_rule,
)
from unswayed.theory.results import Check, Result

__all__ = [
    "EXPERIMENTS",
    "Bound",
    "Check",
    "Coins",
    "Result",
    "agnostic_excess_bound",
    "cover_size_bound",
    "deterministic_error_lower_bound",
    "dual_vc_dimension",
    "ensemble_size",
    "finite_excess_bound",
    "hard_prior",
    "majority_rule",
    "mechanism_rule",
    "paper_beta",
    "paper_subsample_size",
    "poisoned_excess_bound",
    "poisoned_excess_lower_bound",
    "reproduce",
    "robust_risk_bound",
    "stability_bound",
    "subsample_rule",
    "temperature",
    "vc_dimension",
]
