"""Work on a real Dask cluster gives what one process gives."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.datasets import load_wine
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_score

from unswayed import Box, PartitionClassifier, RobustBaggingClassifier, certify
from unswayed.runtime.jobs import run_jobs

X, y = load_wine(return_X_y=True, as_frame=True)
THREAT = Box(list(X.std() / 10))


@pytest.mark.parametrize(
    "model",
    [
        RobustBaggingClassifier(threat=THREAT, random_state=0),
        PartitionClassifier(budget=2, threat=THREAT),
    ],
    ids=["bagging", "partitions"],
)
def test_fitting_and_proving_on_a_cluster_change_nothing(cluster, model):
    alone = certify(model.fit(X, y), X, y).to_frame()
    with parallel_config(backend="dask"):
        together = certify(model.fit(X, y), X, y).to_frame()
    pd.testing.assert_frame_equal(alone, together)


def test_shared_data_reaches_each_worker_once(cluster):
    class Parcel:
        def __init__(self):
            self.delivery = os.urandom(8)

        def __reduce__(self):
            return type(self), ()

    def open_parcel(parcel, item):
        time.sleep(0.02)
        return os.getpid(), parcel.delivery

    with parallel_config(backend="dask"):
        deliveries = set(run_jobs(open_parcel, Parcel(), range(40), None))
    workers = {worker for worker, _ in deliveries}
    assert len(deliveries) == len(workers) == 2
    assert os.getpid() not in workers


def test_a_worker_that_dies_mid_run_changes_nothing(cluster, tmp_path):
    mark, home = str(tmp_path / "stopped"), os.getpid()

    class Fatal(DummyClassifier):
        def fit(self, X, y):
            if os.getpid() != home and not Path(mark).exists():
                Path(mark).touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return super().fit(X, y)

    model = RobustBaggingClassifier(Fatal(), n_estimators=25, random_state=0)
    alone = model.fit(X, y).predict_proba(X)
    with parallel_config(backend="dask"):
        together = model.fit(X, y).predict_proba(X)
    assert Path(mark).exists()
    assert np.array_equal(alone, together)


def test_cross_validation_may_take_every_thread_of_the_cluster(cluster):
    model = RobustBaggingClassifier(threat=THREAT, n_estimators=5, random_state=0)

    def scores():
        with parallel_config(backend="dask"):
            return cross_val_score(model, X, y, cv=3, n_jobs=-1)

    together = cluster.submit(scores).result(timeout=120)
    assert np.array_equal(together, cross_val_score(model, X, y, cv=3))


@pytest.mark.parametrize("seceded", [False, True])
def test_jobs_nest_to_any_depth_and_after_an_error(cluster, seceded):
    from distributed import worker_client

    def leaves(depth, _):
        with worker_client(separate_thread=seceded), parallel_config(backend="dask"):
            with pytest.raises(ZeroDivisionError):
                run_jobs(divmod, 1, [0], None)
            return sum(run_jobs(leaves, depth - 1, range(2), None)) if depth else 1

    assert cluster.submit(leaves, 3, None).result(timeout=120) == 8
