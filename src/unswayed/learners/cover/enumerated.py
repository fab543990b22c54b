"""Covers from the user's own enumeration."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import numpy as np

from unswayed.learners.cover.plan import Plan
from unswayed.learners.gibbs.listed import ListMixture
from unswayed.oracles.hypotheses import check_hypotheses, predicted_classes
from unswayed.runtime.arrays import Ints
from unswayed.runtime.errors import InputTypeError
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.votes.mixtures.logs import log_sum

MAX_ENUMERATED = 1_000_000


def enumerated_mixture(
    plan: Plan, enumerate_on: Callable[[Any], Iterable[Any]]
) -> tuple[ListMixture, Ints]:
    """The blocks' average, and the size of each cover."""
    covers = [_cover(plan, enumerate_on, rows) for rows in plan.blocks]
    sizes, scoring = np.array([len(cover) for cover in covers]), plan.scoring
    posterior = []
    for cover, beta in zip(covers, plan.betas(sizes), strict=True):
        stop_if_cancelled()
        right = np.zeros(len(cover))
        for place, hypothesis in enumerate(cover if len(scoring) else ()):
            predicted = predicted_classes(hypothesis, scoring.table.source, scoring.classes)
            right[place] = (predicted == scoring.labels).sum()
        posterior.append(beta * right - log_sum(beta * right))
    hypotheses = tuple(hypothesis for cover in covers for hypothesis in cover)
    return ListMixture(plan.decision, hypotheses, np.concatenate(posterior), scoring.classes), sizes


def _cover(plan: Plan, enumerate_on: Callable[[Any], Iterable[Any]], rows: Ints) -> list[Any]:
    """The first hypothesis that is offered for each labelling of these rows."""
    X = plan.sample.table.take(rows).source
    offered = enumerate_on(X)
    if not np.iterable(offered):
        raise InputTypeError(f"An enumeration must yield hypotheses, not return {offered!r}.")
    listed = list(islice(offered, MAX_ENUMERATED // len(plan.blocks) + 1))
    plan.refuse_above(len(listed), MAX_ENUMERATED)
    cover: dict[bytes, Any] = {}
    for hypothesis in check_hypotheses(listed):
        cover.setdefault(
            predicted_classes(hypothesis, X, plan.sample.classes).tobytes(), hypothesis
        )
    return list(cover.values())
