import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Perceptron
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from unswayed import (
    AgnosticRobustClassifier,
    Box,
    Choices,
    PartitionClassifier,
    RobustBaggingClassifier,
    certify,
)
from unswayed.oracles import AttackDrivenClassifier, AugmentedClassifier

EXAMPLES = Path(__file__).parents[2] / "examples"
TEXTS = [f"{word} thing {n}" for n in range(20) for word in ("good", "bad")]
LABELS = ["up", "down"] * 20
SYNONYMS = Choices(lambda text: [text.replace("good", "fine").replace("bad", "poor")])
WORDS = make_pipeline(CountVectorizer(), MultinomialNB())


def blobs():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    return rng.uniform(-1, 1, (60, 2)) + 3 * y[:, None] * [1, 0], y


def linear_attack(model, x, label):
    point = x - 0.3 * np.sign(model.coef_[0]) * (2 * label - 1)
    return point if model.predict([point])[0] != label else None


def test_bagging_draws_rows_and_then_expands_them():
    class Recorder(DummyClassifier):
        def fit(self, X, y):
            self.seen_ = Counter(X)
            return super().fit(X, y)

    oracle = AugmentedClassifier(Recorder(), threat=Choices(lambda text: [text.upper()]))
    bag = RobustBaggingClassifier(oracle, n_estimators=5, random_state=0).fit(TEXTS, LABELS)
    counts = [member.estimator.seen_ for member in bag.vote_.members]
    assert all(seen[text] == seen[text.upper()] for seen in counts for text in TEXTS)
    assert max(max(seen.values()) for seen in counts) > 1


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda oracle: oracle,
        lambda oracle: RobustBaggingClassifier(oracle, n_estimators=3, random_state=0),
        lambda oracle: AgnosticRobustClassifier(oracle, n_estimators=3, random_state=0),
        lambda oracle: PartitionClassifier(oracle, n_partitions=3),
    ],
    ids=["alone", "bagging", "boosting", "partitions"],
)
def test_a_text_pipeline_learns_the_variants(wrap, container):
    model = wrap(AugmentedClassifier(WORDS, threat=SYNONYMS)).fit(container(TEXTS), LABELS)
    assert model.predict(container(["fine", "poor"])).tolist() == ["up", "down"]
    assert certify(model, container(TEXTS), LABELS).proven_accuracy() == 1


def test_augmenting_is_exact_only_if_every_variant_is_fitted():
    X, y = blobs()
    assert AugmentedClassifier(threat=Choices(lambda x: [x + 0.1])).fit(X, y).exact_
    assert not AugmentedClassifier(threat=Choices(lambda x: X[:2])).fit(X, y).exact_
    assert not AugmentedClassifier(threat=Box(0.1)).fit(X, y).exact_


def test_corners_stay_in_the_threat_and_only_movers_move():
    X, y = blobs()
    threat = Box([0.25, (0, np.inf)], movers=[1])
    model = AugmentedClassifier(KNeighborsClassifier(), threat=threat, random_state=0).fit(X, y)
    assert model.estimator_.n_samples_fit_ == 60 + 30 * 8
    distances = model.estimator_.kneighbors([[X[1, 0] + 0.25, X[:, 1].max()]], 1)[0]
    assert distances.min() == 0


def test_weights_reach_a_pipeline_or_are_refused_by_name():
    weights = np.tile([1, 500], 20)
    model = AugmentedClassifier(WORDS, threat=SYNONYMS).fit(TEXTS, LABELS, weights)
    assert model.predict(["unheard"]).tolist() == ["down"]
    with pytest.raises(ValueError, match="KNeighborsClassifier takes no sample_weight"):
        AugmentedClassifier(KNeighborsClassifier()).fit(*blobs(), np.arange(60))


def test_choices_take_no_tolerance():
    with pytest.raises(ValueError, match="tolerance enlarges a Box or a Ball"):
        AugmentedClassifier(WORDS, threat=SYNONYMS, tolerance=1).fit(TEXTS, LABELS)


def test_a_perceptron_becomes_robust_from_queries_that_are_counted():
    X, y = blobs()
    calls = []

    def attack(*query):
        calls.append(query)
        return linear_attack(*query)

    model = AttackDrivenClassifier(attack=attack, random_state=0).fit(X, y)
    assert model.converged_ and not model.exact_
    assert model.n_queries_ == len(calls) == 60 * model.n_passes_
    assert certify(model, X, y, threat=Box(0.3)).proven_accuracy() == 1


def test_passes_are_capped_and_answers_are_replayed():
    X, y = blobs()
    beaten = AttackDrivenClassifier(attack=lambda model, x, label: X[1 - label], max_passes=3)
    assert (beaten.fit(X, y).n_passes_, beaten.converged_) == (3, False)
    bluffing = AttackDrivenClassifier(attack=lambda model, x, label: x, random_state=0)
    assert bluffing.fit(X, y).converged_


def test_an_attack_that_finds_nothing_proves_nothing():
    X, y = blobs()
    oracle = AttackDrivenClassifier(KNeighborsClassifier(1), lambda *query: None)
    for model in (oracle, RobustBaggingClassifier(oracle, n_estimators=3)):
        with pytest.raises(ValueError, match="state the threat"):
            certify(model.fit(X, y), X, y)
        assert "robust" not in certify(model, X, y, threat=Box(0.01)).verdict
    with pytest.raises(ValueError, match="pass an attack function"):
        AttackDrivenClassifier(KNeighborsClassifier(), threat=Box(0.1)).fit(X, y)


def test_attacks_on_text_and_on_frames():
    def on_text(model, text, label):
        return next(iter(SYNONYMS.function(text)))

    model = AttackDrivenClassifier(WORDS, on_text).fit(TEXTS, LABELS)
    assert certify(model, TEXTS, LABELS, threat=SYNONYMS).proven_accuracy() == 1
    X, y = blobs()
    frame = pd.DataFrame(X, columns=["a", "b"])

    def on_frame(model, row, label):
        return {"a": row["a"] + 0.9} if label == 0 else None

    model = AttackDrivenClassifier(LinearSVC(C=1e4), on_frame, tolerance=0.1).fit(frame, y)
    assert model.converged_
    assert not model.predict(frame.assign(a=frame.a + 0.9)[y == 0]).any()


def test_the_word_substitution_example(capsys, tmp_path):
    example = runpy.run_path(str(EXAMPLES / "word_substitutions.py"))
    example["generated_reviews"](80).to_csv(tmp_path / "reviews.csv")
    for arguments in ([], [tmp_path / "reviews.csv"]):
        example["main"](*arguments)
        ordinary, *_, bagged = capsys.readouterr().out.splitlines()
        assert "proven 0." in ordinary
        assert bagged == "bagged: accuracy 1.000, proven 1.000"


def test_the_attack_driven_example(capsys):
    runpy.run_path(str(EXAMPLES / "attack_driven.py"), run_name="__main__")
    perceptron, proven, network, unproven = capsys.readouterr().out.splitlines()
    assert "converged: True" in perceptron and "converged: True" in network
    assert " 0 unknown" in proven and " 0 robust" in unproven


def test_a_linear_model_learns_from_the_worst_corners():
    seen = []

    class Watched(Perceptron):
        def partial_fit(self, X, y, classes):
            seen.append(X)
            return super().partial_fit(X, y, classes)

    X = np.random.default_rng(0).integers(-9, 10, (80, 5)).astype(float)
    AttackDrivenClassifier(Watched(), threat=Box(0.5), max_passes=2).fit(X, X.sum(axis=1) > 0)
    assert set((seen[-1] % 1).sum(axis=1)) == {0, 2.5}


def test_too_many_variants_in_all_are_refused_before_they_are_held(monkeypatch):
    held = []
    monkeypatch.setattr("unswayed.oracles.augmented.MAX_EXPANDED_ROWS", 50)
    monkeypatch.setattr("unswayed.threats.choices.complete_variant", lambda *_: held.append(1))
    with pytest.raises(ValueError, match="60 rows and variants"):
        AugmentedClassifier(threat=Choices(lambda row: [row] * 9)).fit(np.eye(8), [0, 1] * 4)
    assert len(held) == 9
