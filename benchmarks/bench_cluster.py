"""A partition vote fitted from a Dask table several times larger than a worker's memory."""

import resource
import time

import dask.dataframe as dd
import numpy as np
import pandas as pd
from common import print_header, print_row
from distributed import Client, LocalCluster

from unswayed import PartitionClassifier, certify

N_WORKERS = 2
WORKER_LIMIT = 1_000_000_000
N_CHUNKS, ROWS_PER_CHUNK, N_COLUMNS = 120, 160_000, 20
BUDGET = 500


def chunk(number, n_rows=ROWS_PER_CHUNK):
    rng = np.random.default_rng(number)
    frame = pd.DataFrame(rng.normal(size=(n_rows, N_COLUMNS))).add_prefix("x")
    return frame.assign(label=frame["x0"] + frame["x1"] + rng.normal(0, 0.5, n_rows) > 0)


def usage():
    """This process's peak resident bytes (Linux reports kilobytes) and CPU seconds."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, time.process_time()


def run(bench):
    table = dd.from_map(chunk, range(N_CHUNKS), meta=chunk(0, 1).iloc[:0])
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=N_WORKERS, memory_limit=WORKER_LIMIT, **settings) as workers,
        Client(workers) as client,
    ):
        started = set(client.nthreads())
        model = PartitionClassifier(budget=BUDGET).fit(table.drop(columns="label"), table["label"])
        used = client.run(usage)
    assert set(used) == started, "a worker was restarted, so its peak is unknown"
    peaks, seconds = zip(*used.values(), strict=True)
    test = chunk(N_CHUNKS, 2000)
    accuracy = certify(model, test.drop(columns="label"), test["label"]).proven_accuracy(BUDGET)
    n_rows = N_CHUNKS * ROWS_PER_CHUNK
    sizes = (n_rows * N_COLUMNS * 8, WORKER_LIMIT, max(peaks))
    names = "Table, GB", "Worker limit, GB", "Worker peak, GB", "Workers' CPU, s"
    print_header(f"Out of core, on {N_WORKERS} workers", "Rows", *names, f"Certified at {BUDGET}")
    print_row(f"{n_rows:,}", *(size / 1e9 for size in sizes), sum(seconds), accuracy)
