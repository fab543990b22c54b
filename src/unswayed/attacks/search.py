"""The smallest poisoning that works, in few refits."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from unswayed.attacks.plans import Plan, Scene
from unswayed.attacks.results import Poisoning
from unswayed.attacks.tables import one_row
from unswayed.attacks.triggers import choose_trigger, stamp
from unswayed.attacks.victim import Victim
from unswayed.columns import Table, differing, open_frame
from unswayed.columns.labels import encode_labels
from unswayed.estimator import check_whole
from unswayed.learners.poisoning import PoisoningClassifier
from unswayed.runtime.arrays import Array
from unswayed.runtime.errors import InputError
from unswayed.threats import Threat, require_threat

KINDS = ("insertion", "deletion", "replacement", "flip", "trigger")


def smallest_poisoning(
    model: Any,
    X: Any,
    y: Any,
    row: Any,
    budget: int,
    *,
    kinds: str | Iterable[str] | None = None,
    threat: Threat | None = None,
    trigger: Mapping[Any, Any] | None = None,
) -> Poisoning:
    """Search for the fewest edits to a training table that change one row's prediction.

    The cost found is an upper bound, as `poison_radius` is a lower one: failure proves nothing.

    Parameters
    ----------
    model
        One of ours or any scikit-learn classifier, fitted or not. Copies are refitted with the
        seed that it drew; a `random_state` of None counts as 0.
    X, y
        The clean training table.
    row
        The target: a one-row table, a series, a mapping or a list of cells.
    budget
        The most insertions plus deletions. A replacement or a label flip counts two.
    kinds
        Some of `KINDS`. By default all, but a trigger only if `threat` or `trigger` allows one,
        since it also changes the row.
    threat
        What a trigger may do to the row; by default the model's own threat.
    trigger
        The cells to stamp, as `{column: value}`, in place of a trigger that is searched for.
    """
    budget = check_whole(budget, "budget", 0)
    threat = getattr(model, "threat", None) if threat is None else require_threat(threat)
    chosen = _check_kinds(kinds, with_trigger=threat is not None or trigger is not None)
    frame = open_frame(X)
    declared = model.classes if isinstance(model, PoisoningClassifier) else None
    classes, labels = encode_labels(y, frame.shape[0], declared)
    X, y = frame.native, classes[labels]
    row = one_row(row, X)
    victim = Victim(model, X, y)
    scene = Scene(victim, X, y, row)
    stamped = None if trigger is None else stamp(scene, trigger)
    best = scene.poisoning(None)
    for kind in chosen if len(classes) > 1 else ():
        plans = scene.plans(kind)
        if kind == "trigger":
            stamped = choose_trigger(scene, victim, threat) if stamped is None else stamped
            if stamped is None:
                continue
            backdoor = Scene(victim, X, y, stamped, scene.before)
            after = victim.clean.predict(backdoor.target)[0]
            if after != scene.before:  # the change to the row needs no poison
                return replace(backdoor.poisoning(kind), after=after, refits=victim.refits)
            plans = _trigger_plans(scene, backdoor)
        for plan in plans:
            most = int(min(plan.most, min(budget, best.cost - 1) // plan.unit))
            best = _shrink(victim, X, y, plan, most, 1 if not best.succeeded else most) or best
    return replace(best, refits=victim.refits)


def _check_kinds(kinds: str | Iterable[str] | None, with_trigger: bool) -> list[str]:
    if kinds is None:
        return [kind for kind in KINDS if kind != "trigger" or with_trigger]
    chosen = [kinds] if isinstance(kinds, str) else list(kinds)
    if not chosen or not set(chosen) <= set(KINDS):
        raise InputError(f"kinds must be some of {KINDS}, not {kinds!r}.")
    return chosen


def _trigger_plans(scene: Scene, backdoor: Scene) -> Iterator[Plan]:
    original = Table.read(scene.target, backdoor.table.schema).points[0]
    yield backdoor.stamping(differing(original, backdoor.table.points[-1]))
    yield from backdoor.plans("trigger")


def _shrink(victim: Victim, X: Any, y: Array, plan: Plan, most: int, size: int) -> Poisoning | None:
    """Double from `size` until the plan works, then bisect."""
    best, failing, working = None, 0, most + 1
    while working - failing > 1:
        poisoning = plan.build(size)
        try:
            after = victim.refit(*poisoning.apply(X, y)).predict(poisoning.target)[0]
        except ValueError:  # the learner refused the table, so smaller edits are all that is left
            working = size
        else:
            if after == poisoning.before:
                failing = size
            else:
                best, working = replace(poisoning, after=after), size
        size = min(2 * size, most) if working > most else (failing + working) // 2
    return best
