"""Evasion, poisoning and both at once, as one computation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from unswayed.certificates.claims import Claims
from unswayed.certificates.enumeration import certify_choices
from unswayed.certificates.radius import has_step, radius_at_rest, radius_from_gaps
from unswayed.certificates.results import Certificates, verdicts
from unswayed.certificates.searching import check_time_limit, search_and_replay
from unswayed.certificates.sparse import open_rows, with_sparse_witness
from unswayed.certificates.subjects import require_faithful
from unswayed.columns import Table, differing
from unswayed.runtime.errors import InputError
from unswayed.runtime.jobs import by_rows
from unswayed.threats import Box, Choices, NumericThreat, Threat, require_threat
from unswayed.votes.subject import Subject


def certify(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    threat: Threat | None = None,
    time_limit: float | None = 1.0,
    n_jobs: int | None = None,
) -> Certificates:
    """Prove, row by row, that a model's answer survives a threat, or show how it fails.

    Parameters
    ----------
    model
        One of our estimators, or a fitted scikit-learn, XGBoost or LightGBM model. A saved
        booster may be given as a path, or through `load_booster`.
    X, y
        Rows and their true labels. Without `y` the verdict is about the prediction, and every
        row moves, whatever the threat's `movers` says. X may be sparse if the model takes that.
    threat
        What an attacker may do to a row; by default the threat the model was trained against.
    time_limit
        Seconds of search for each row, after which it is "unknown". None is no limit.
    n_jobs
        Parallel workers, as in joblib.
    """
    seconds = check_time_limit(time_limit)
    subject, X, sparse = open_rows(model, X, opaque=isinstance(threat, Choices))
    if threat is None and subject.threat is None:
        raise InputError("This model has no threat of its own: pass one, as in threat=Box(0.1).")
    threat = require_threat(subject.threat if threat is None else threat)
    table = Table.read(X, subject.schema)
    # Other libraries have threads of their own.
    spread = 1 if subject.mirrored or isinstance(threat, Choices) else n_jobs
    prediction = by_rows(lambda part: np.asarray(subject.predict(part.source)), table, spread)
    claims = Claims.about(prediction, y, subject.classes, threat)
    if isinstance(threat, Choices):
        return with_sparse_witness(certify_choices(subject, X, claims, threat, seconds), sparse)
    assert isinstance(threat, NumericThreat)
    require_faithful(subject, table, claims.prediction)
    found = _certify_region(subject, table, claims, threat, seconds, n_jobs)
    return with_sparse_witness(found, sparse)


def _certify_region(
    subject: Subject,
    table: Table,
    claims: Claims,
    threat: NumericThreat,
    time_limit: float,
    n_jobs: int | None,
) -> Certificates:
    labels, radius = claims.labels, np.full(len(table), -1.0)
    if not subject.schema.columns and threat == Box():
        moving = np.zeros(len(table), bool)
        broken, witness, changed = ~claims.right, table.source, np.zeros((len(table), 0), bool)
    else:
        region = threat.region(table, claims.moves)
        # A misclassified row is its own witness, unless the cast to float64 may mend it.
        unsettled = labels >= 0 if subject.vote.depends_on_dtype else claims.right
        moving, rows = region.moving, np.flatnonzero(unsettled & region.moving)
        poisoned = has_step(subject)
        search = search_and_replay(subject, region, labels, rows, time_limit, n_jobs, poisoned)
        broken = ~claims.right | search.found
        held = search.holds & ~broken
        radius[held] = radius_from_gaps(subject, search.gaps[held], labels[held]) if poisoned else 0
        witness, changed = region.decode(search.points), differing(search.points, table.points)
    still = np.flatnonzero(claims.right & ~moving)
    radius[still] = radius_at_rest(subject, table.take(still), labels[still])
    verdict = verdicts(radius >= 0, broken)
    return Certificates(claims.prediction, verdict, witness, radius, changed, subject.schema.names)


def proven_accuracy_scorer(
    threat: Threat | None = None, *, poison: int = 0, time_limit: float | None = 1.0
) -> Callable[[Any, Any, Any], float]:
    """A `scoring=` for scikit-learn's searches and cross-validation. Unknown counts as wrong."""
    return partial(_proven_accuracy, threat=threat, poison=poison, time_limit=time_limit)


def _proven_accuracy(
    model: Any, X: Any, y: Any, *, threat: Threat | None, poison: int, time_limit: float | None
) -> float:
    return certify(model, X, y, threat=threat, time_limit=time_limit).proven_accuracy(poison)
