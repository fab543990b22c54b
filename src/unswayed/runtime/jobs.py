"""Parallel work through joblib: threads by default, a cluster under joblib's Dask backend."""

import pickle
import threading
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from unswayed.runtime.arrays import Array

Rows = Any  # has a length, and `take` for some of them by position

_ROWS_PER_BLOCK = 1_000
_job = threading.local()


def run_jobs[Shared, Item, Result](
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
    return _run_on_threads(partial(function, shared), list(items), workers)


def by_rows(function: Callable[[Rows], Array], rows: Rows, n_jobs: int | None) -> Array:
    """`function(rows)`, in blocks on local threads: too little work to send to a cluster."""
    n_blocks = len(rows) // _ROWS_PER_BLOCK
    if n_blocks < 2 or (workers := min(effective_n_jobs(n_jobs), n_blocks)) == 1:
        return function(rows)
    blocks = np.array_split(np.arange(len(rows)), min(n_blocks, 4 * workers) // workers * workers)
    return np.concatenate(_run_on_threads(lambda b: function(rows.take(b)), blocks, workers))


def _run_on_threads[Item, Result](
    function: Callable[[Item], Result], items: list[Item], workers: int
) -> list[Result]:
    """The caller is one of the workers, as waking it would cost more than many of our jobs take.

    joblib's own threads are slower still: they poll for results every 10 ms.
    """
    results: list[Any] = [None] * len(items)
    errors: dict[int, BaseException] = {}
    turns, cancelled = count(), threading.Event()

    def work(caught: type[BaseException]) -> None:
        while not (errors or cancelled.is_set()) and (turn := next(turns)) < len(items):
            try:
                results[turn] = function(items[turn])
            except caught as error:
                errors[turn] = error

    def assist() -> None:
        _job.cancelled = cancelled
        work(BaseException)

    assistants = [threading.Thread(target=assist) for _ in range(min(workers, len(items)) - 1)]
    try:
        for assistant in assistants:
            assistant.start()
        work(Exception)
        for assistant in assistants:
            while assistant.is_alive():
                assistant.join(0.1)  # an endless wait can miss Ctrl-C
    finally:
        cancelled.set()
    if errors:
        raise errors[min(errors)]
    return results


def stop_if_cancelled() -> None:
    """End a long job whose caller has gone: Ctrl-C reaches the main thread only."""
    if hasattr(_job, "cancelled") and _job.cancelled.is_set():
        raise CancelledError


def _run_on_cluster[Shared, Item, Result](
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
        with _seceded():
            return client.gather(futures)
    finally:
        client.cancel([data, *futures])


def _seceded() -> AbstractContextManager[Any]:
    """A task that waits for others gives up its worker's thread, or none may be left for them."""
    from distributed import get_worker, worker_client

    try:
        get_worker()
    except ValueError:  # we are not a task
        return nullcontext()
    return worker_client()


def _apply[Shared, Item, Result](
    function: Callable[[Shared, Item], Result], item: Item, shared: Shared
) -> Result:
    return function(shared, item)
