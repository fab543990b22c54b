"""Parallel work through joblib: threads by default, a cluster under joblib's Dask backend."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from typing import TypeVar

from joblib import Parallel, delayed, effective_n_jobs

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

_running = threading.local()


def run_jobs(
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Iterable[Item],
    n_jobs: int | None,
) -> list[Result]:
    """Return `[function(shared, item) for item in items]`, computed in parallel.

    Large data belongs in `shared`, which reaches each worker of a cluster once.
    """
    if effective_n_jobs(n_jobs) == 1:
        return [function(shared, item) for item in items]
    cancelled = [False]
    try:
        return Parallel(n_jobs=n_jobs, prefer="threads")(
            delayed(_run)(function, shared, item, cancelled) for item in items
        )
    finally:
        cancelled[0] = True


def stop_if_cancelled() -> None:
    """End a long job whose caller has gone: Ctrl-C reaches the main thread only."""
    if getattr(_running, "cancelled", [False])[0]:
        raise CancelledError


def _run(
    function: Callable[[Shared, Item], Result], shared: Shared, item: Item, cancelled: list[bool]
) -> Result:
    outer = getattr(_running, "cancelled", [False])
    _running.cancelled = cancelled
    try:
        return function(shared, item)
    finally:
        _running.cancelled = outer
