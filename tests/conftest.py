import pytest


@pytest.fixture(scope="module")
def cluster():
    """A client of two worker processes on loopback."""
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as workers, Client(workers) as client:
        yield client
