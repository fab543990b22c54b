"""The same answers from threads, after a fork, on read-only rows, and with nowhere to cache."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_moons

import unswayed as u
from unswayed.oracles import RobustLinearClassifier
from unswayed.runtime.compiled import kernel

X, y = make_moons(200, noise=0.2, random_state=0)
X.flags.writeable = y.flags.writeable = False
SETTINGS = {"threat": u.Box(0.1), "random_state": 0}
MODELS = [
    u.RobustBaggingClassifier(n_estimators=11, n_jobs=2, **SETTINGS),
    RobustLinearClassifier(time_limit=0, **SETTINGS),
    u.PartitionClassifier(budget=1, n_jobs=2, **SETTINGS),
    u.StableMarginClassifier(budget=1, **SETTINGS),
    u.GibbsClassifier(budget=1, **SETTINGS),
]


def radii(model):
    return u.certify(model, X, y, time_limit=None, n_jobs=2).poison_radius


def refitted_radii(model):
    return radii(clone(model).fit(X, y))


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_threads_share_a_model_or_fit_their_own(model):
    expected, shared = refitted_radii(model), clone(model).fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        answers = [*pool.map(radii, [shared] * 4), *pool.map(refitted_radii, [model] * 4)]
    assert (expected >= 0).any()
    np.testing.assert_array_equal(answers, [expected] * 8)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_goes_on_where_threads_have_run():
    expected = list(map(refitted_radii, MODELS))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        answers = pool.map_async(refitted_radii, MODELS).get(timeout=120)
    np.testing.assert_array_equal(answers, expected)


def test_a_kernel_compiles_where_it_cannot_be_cached():
    names = {}
    exec("def double(x): return 2 * x", names)  # numba finds no folder for a function with no file
    assert kernel(names["double"])(21) == 42
