import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from unswayed import GibbsClassifier, PublicRandomnessClassifier
from unswayed.learners.public_randomness import public_weights

X = np.arange(10.0)[:, None]


@pytest.mark.parametrize("chances", [[0.2, 0.8], [0.5, 0.1, 0.4]])
def test_over_seeds_each_class_wins_with_its_own_probability(chances):
    wins = [(public_weights("random", len(chances), s) * chances).argmax() for s in range(3000)]
    np.testing.assert_allclose(np.bincount(wins) / 3000, chances, atol=0.025)


@pytest.mark.parametrize(("threshold", "label"), [(0.69, 1), (0.71, 0), (0.5, 1)])
def test_class_one_wins_above_the_threshold(threshold, label):
    model = PublicRandomnessClassifier(DummyClassifier(), threshold=threshold)
    assert model.fit(X, [0] * 3 + [1] * 7).predict(X[:1]) == label


def test_the_seed_is_fixed_unless_the_threshold_is_random_and_then_it_repeats_the_fit():
    y = np.arange(10) % 2
    assert GibbsClassifier().fit(X, y).seed_ == 0
    first, second = (GibbsClassifier(threshold="random").fit(X, y) for _ in range(2))
    again = GibbsClassifier(threshold="random", random_state=first.seed_).fit(X[:4], y[:4])
    assert first.seed_ != second.seed_
    np.testing.assert_array_equal(first.public_weights_, again.public_weights_)


def test_a_learner_without_probabilities_is_refused():
    with pytest.raises(ValueError, match="no predict_proba"):
        PublicRandomnessClassifier(LinearSVC()).fit(X, np.arange(10) % 2)


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_scikit_learn_accepts_it(estimator):
    check_estimator(PublicRandomnessClassifier(estimator, threshold=0.5), on_skip=None)
