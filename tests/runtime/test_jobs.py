"""Threads give what one worker gives, in order, errors included."""

import numpy as np
import pytest
from sklearn.datasets import make_moons

from unswayed import Box, RobustBaggingClassifier, certify
from unswayed.runtime.jobs import run_jobs


@pytest.mark.parametrize("n_items", [0, 1, 50])
def test_results_keep_their_order(n_items):
    assert run_jobs(pow, 2, range(n_items), 3) == [2**item for item in range(n_items)]


def test_the_first_failing_item_gives_the_error():
    def fail_from(first, item):
        if item >= first:
            raise ValueError(f"item {item}")

    with pytest.raises(ValueError, match=r"item 7$"):
        run_jobs(fail_from, 7, range(50), 4)


def test_many_rows_get_the_same_answers_on_threads():
    X, y = make_moons(5001, noise=0.3, random_state=0)
    model = RobustBaggingClassifier(threat=Box(0.1), n_estimators=5, random_state=0).fit(X, y)
    answers = []
    for n_jobs in (1, 2):
        proof = certify(model.set_params(n_jobs=n_jobs), X, y, n_jobs=n_jobs)
        answers.append([model.predict(X), model.predict_proba(X), proof.prediction, proof.verdict])
    np.testing.assert_equal(*answers)
