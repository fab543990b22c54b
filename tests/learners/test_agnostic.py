import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from twins import box_points

from unswayed import AgnosticRobustClassifier, Box, certify
from unswayed.columns import Table
from unswayed.estimator import VoteClassifier
from unswayed.oracles import FiniteClassifier, RobustLinearClassifier, RobustTreeClassifier
from unswayed.oracles.robust_loss import examine
from unswayed.votes.forest import Forest


def noisy(n_rows=150, n_classes=2):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 10, (n_rows, 2)).astype(float)
    y = (X.sum(axis=1) * n_classes // 19).astype(int)
    return X, np.where(rng.random(n_rows) < 0.1, rng.integers(n_classes, size=n_rows), y)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("oracle", [None, FiniteClassifier("intervals"), RobustLinearClassifier()])
def test_keeps_the_realizable_subset_within_the_bound_on_rounds(oracle, n_classes):
    X, y = noisy(n_classes=n_classes)
    model = AgnosticRobustClassifier(oracle, threat=Box(0.6), n_estimators=5, random_state=0)
    result = certify(model.fit(X, y), X, y, time_limit=None)
    assert "unknown" not in result.verdict
    assert np.sum(result.verdict == "robust") >= model.n_realizable_ > len(X) / 3
    assert 1 <= model.n_rounds_ <= 17 * np.log(model.n_realizable_) + 1


def test_is_a_majority_of_majorities_and_verified_as_one():
    X, y = noisy()
    model = AgnosticRobustClassifier(threat=Box(0.6), n_estimators=3, random_state=0).fit(X, y)
    grid = np.random.default_rng(1).uniform(0, 9, (3000, 2))
    inner = np.array([vote.scores(Table.read(grid, model.schema_)) for vote in model.vote_.members])
    assert inner.shape[0] == model.n_rounds_ > 1
    assert np.array_equal(model.predict(grid), inner.argmax(axis=2).mean(axis=0) > 0.5)
    assert not np.array_equal(model.predict(grid), inner.sum(axis=0).argmax(axis=1))
    cuts = [np.concatenate([vote.threshold for vote in model.vote_.members])] * 2
    for x, label, verdict in zip(X[:20], y, certify(model, X, y).verdict, strict=False):
        kept = (model.predict(box_points(x, x - 0.6, x + 0.6, cuts)) == label).all()
        assert verdict == ("robust" if kept else "broken")


def test_counts_every_oracle_call_and_repeats_on_any_number_of_workers():
    calls = []

    class Counted(RobustTreeClassifier):
        def _learn(self, sample):
            calls.append(len(sample))
            return super()._learn(sample)

    X, y = noisy()
    model = AgnosticRobustClassifier(Counted(max_depth=3), threat=Box(0.6), random_state=0)
    before = model.fit(X, y).vote_.scores(Table.read(X, model.schema_))
    assert model.n_oracle_calls_ == len(calls)
    assert max(calls[1:]) < model.sample_size_
    model.set_params(n_jobs=2).fit(X, y)
    assert np.array_equal(model.vote_.scores(Table.read(X, model.schema_)), before)


def test_a_weak_learner_that_cannot_reach_a_third_is_an_error():
    X, y = noisy()

    class GoodOnlyOnce(VoteClassifier):
        def _learn(self, sample):
            if np.array_equal(sample.table.points, X):
                return RobustTreeClassifier().fit_sample(sample).vote_
            return Forest.constant(np.eye(2)[0])

    with pytest.raises(ValueError, match="cannot reach a robust loss of 1/3"):
        AgnosticRobustClassifier(GoodOnlyOnce(), n_estimators=1, random_state=0).fit(X, y)


def test_an_oracle_that_cannot_be_verified_is_an_error():
    with pytest.raises(ValueError, match="cannot be verified on most rows"):
        AgnosticRobustClassifier(KNeighborsClassifier(), threat=Box(0.1)).fit(*noisy())


def test_a_single_realizable_row_gives_the_oracles_own_model():
    model = AgnosticRobustClassifier(threat=Box(5)).fit([[0.0], [1.0]], [0, 1])
    assert (model.n_realizable_, model.n_rounds_, model.n_oracle_calls_) == (1, 0, 1)


def test_by_default_no_search_has_a_deadline(monkeypatch):
    limits = []

    def watched(vote, sample, time_limit, n_jobs):
        limits.append(time_limit)
        return examine(vote, sample, time_limit, n_jobs)

    monkeypatch.setattr("unswayed.learners.agnostic.examine", watched)
    AgnosticRobustClassifier(threat=Box(0.6), random_state=0).fit(*noisy())
    assert set(limits) == {np.inf}


@pytest.mark.parametrize(("own", "kept"), [(Box(0.3), 4), (Box(0), 3)])
def test_an_oracle_that_is_exact_for_another_threat_is_not_exact(own, kept):
    oracle = RobustTreeClassifier(own, max_depth=1)
    model = AgnosticRobustClassifier(oracle, threat=Box(0.3), random_state=0)
    model.fit([[0], [1], [1.1], [3], [4]], [0, 0, 1, 1, 1])
    assert (model.n_realizable_, model.exact_) == (kept, kept == 4)
