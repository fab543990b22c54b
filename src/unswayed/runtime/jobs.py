"""Parallel work through joblib: threads by default, a cluster under joblib's Dask backend."""

import pickle
import threading
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

_job = threading.local()


def run_jobs(
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Iterable[Item],
    n_jobs: int | None,
) -> list[Result]:
    """Return `[function(shared, item) for item in items]`, computed in parallel.

    Large data belongs in `shared`, which reaches each worker of a cluster once.
    """
    backend = get_active_backend(prefer="threads")[0]
    if hasattr(backend, "client") and n_jobs != 1:
        return _run_on_cluster(backend.client, function, shared, list(items))
    workers = effective_n_jobs(n_jobs)
    if workers == 1:
        return [function(shared, item) for item in items]
    if not getattr(backend, "uses_threads", False):
        return Parallel(n_jobs=n_jobs)(delayed(function)(shared, item) for item in items)
    # joblib's own threads poll for results every 10 ms, longer than many of our jobs take.
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(workers, initializer=setattr, initargs=(_job, "cancelled", cancelled))
    try:
        futures = [pool.submit(function, shared, item) for item in items]
        for future in futures:
            while not wait([future], timeout=0.1).done:  # an endless wait can miss Ctrl-C
                pass
            future.result()
        return [future.result() for future in futures]
    finally:
        cancelled.set()
        pool.shutdown(wait=False, cancel_futures=True)


def stop_if_cancelled() -> None:
    """End a long job whose caller has gone: Ctrl-C reaches the main thread only."""
    if hasattr(_job, "cancelled") and _job.cancelled.is_set():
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
