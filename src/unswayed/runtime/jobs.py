"""Parallel work through joblib: threads by default, a cluster under joblib's Dask backend."""

import pickle
import threading
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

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
    client = getattr(get_active_backend()[0], "client", None)
    if client is not None and n_jobs != 1:
        return _run_on_cluster(client, function, shared, list(items))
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


def _run_on_cluster(
    client: Any, function: Callable[[Shared, Item], Result], shared: Shared, items: list[Item]
) -> list[Result]:
    """The shared data is a task of its own, so each worker fetches it once and it can be made
    again. Scattered, as joblib would have it, it is lost with its worker and the call hangs."""
    import cloudpickle

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        data = client.submit(pickle.loads, cloudpickle.dumps(shared), pure=False)
    futures = [client.submit(partial(_apply, function, item), data, pure=False) for item in items]
    try:
        return client.gather(futures)
    finally:
        client.cancel([data, *futures])


def _apply(function: Callable[[Shared, Item], Result], item: Item, shared: Shared) -> Result:
    return function(shared, item)


def _run(
    function: Callable[[Shared, Item], Result], shared: Shared, item: Item, cancelled: list[bool]
) -> Result:
    outer = getattr(_running, "cancelled", [False])
    _running.cancelled = cancelled
    try:
        return function(shared, item)
    finally:
        _running.cancelled = outer
