import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from model_cases import CASES, FIXTURES, answers, fitted, places, rows, unpack
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import unswayed as u
from unswayed import Ball, Box, Choices, oracles
from unswayed.files.models import archive
from unswayed.files.models.kinds import ESTIMATORS, KINDS, class_of

X, y = rows(0, 60)
NUMBERS = X[["size", "rate"]].fillna(0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def reloaded(path):
    def save_and_load(model):
        u.save(model, path)
        return u.load(path)

    return save_and_load


@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_model_answers_alike_after_loading(case, reloaded, path):
    model = fitted(case)
    loaded = reloaded(model)
    assert type(loaded) is type(model) and repr(loaded) == repr(model)
    assert answers(loaded, case) == answers(model, case)
    assert vars(loaded).keys() == vars(model).keys()
    first = path.read_bytes()
    u.save(pickle.loads(pickle.dumps(loaded)), path)
    assert path.read_bytes() == first


@pytest.mark.parametrize("case", CASES)
def test_files_of_format_1_still_open_and_answer_as_they_did(case):
    expected = json.loads((FIXTURES / f"{case}.json").read_text())
    assert answers(u.load(FIXTURES / f"{case}.unswayed"), case) == expected


def test_the_fixtures_pin_every_name_of_the_format():
    documents = [unpack(file)[0] for file in FIXTURES.glob("*.unswayed")]
    used = {node[key] for node, key in places(documents) if key == "kind"}
    assert set(KINDS) - used == set()


def test_every_public_estimator_has_a_name_in_the_format():
    public = {
        getattr(package, name)
        for package in (u, oracles)
        for name in package.__all__
        if name.endswith("Classifier")
    }
    assert public <= set(map(class_of, ESTIMATORS))


@pytest.mark.parametrize(
    "make",
    [
        lambda: u.RobustBaggingClassifier(n_estimators=5, threat=Box(0.25, {"kind": "any"})),
        lambda: u.GibbsClassifier(threshold="random", reference=rows(200, 230)[0]),
        lambda: u.PartitionClassifier(budget=1, threshold="random", spread=3),
        lambda: u.StableMarginClassifier(2, threat=Box(0.25), reference=rows(200, 230)[0]),
    ],
)
def test_categories_missing_values_and_fresh_seeds_survive(make, reloaded):
    model, new = make().fit(X, y), rows(300, 340)[0]
    new.loc[:3, "kind"] = ["unseen", None, "a", "other"]
    loaded = reloaded(model)
    pd.testing.assert_frame_equal(
        u.certify(loaded, new).to_frame(), u.certify(model, new).to_frame(), check_exact=True
    )
    if hasattr(model, "predict_proba"):
        assert np.array_equal(loaded.predict_proba(new), model.predict_proba(new))
    if hasattr(model, "seed_"):
        refitted = clone(loaded).set_params(random_state=loaded.seed_).fit(X, y)
        assert np.array_equal(refitted.predict(new), model.predict(new))


def test_a_loaded_gibbs_model_draws_the_same_hypotheses(reloaded):
    model = fitted("gibbs-trees")
    loaded = reloaded(model)
    for seed in range(3):
        assert np.array_equal(loaded.draw(seed).predict(NUMBERS), model.draw(seed).predict(NUMBERS))


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-3, 7], np.int8),
        np.array([1, 2**63 + 1], np.uint64),
        np.array([0, 1], np.float32),
        np.array(["None", "\U0001f600\n"], "U12"),
        np.array(["", "NA"], object),
    ],
)
def test_labels_keep_their_type(classes, reloaded):
    model = oracles.RobustTreeClassifier().fit(NUMBERS.to_numpy(), classes[(y == "fine") * 1])
    predicted = reloaded(model).predict(NUMBERS.to_numpy())
    assert predicted.dtype == classes.dtype
    assert np.array_equal(predicted, model.predict(NUMBERS.to_numpy()))


@pytest.mark.parametrize(
    "threat",
    [
        Box([0.5, (0, np.inf), 0], max_changes=1),
        Box((-np.inf, 0), {2: {1: [2.5, None], None: "7", False: 0}}, {0: (None, 9)}),
        Box(np.float32(0.1), integers=["size"], movers=["fine"]),
        Ball(0.5, np.inf, (0, 6), integers=True),
    ],
)
def test_threats_come_back_equal(threat, reloaded):
    model = clone(fitted("tree")).fit(NUMBERS, y)
    model.threat = model.threat_ = threat
    loaded = reloaded(model)
    assert loaded.threat_ == loaded.threat == threat and repr(loaded.threat_) == repr(threat)


def test_a_reference_frame_keeps_its_columns_and_their_types(reloaded):
    reference = rows(200, 220)[0].astype({"kind": "category", "rate": "Float32"})
    reference = reference.assign(flag=True, note=pd.array(["x", None] * 10, "string"), count=3)
    model = u.GibbsClassifier("stumps", reference=reference).fit(X, y)
    pd.testing.assert_frame_equal(reloaded(model).reference, reference)


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pd.DataFrame.to_numpy, lambda f: f.values.tolist()]
)
def test_a_model_refits_alike_from_a_reference_in_any_container(convert, reloaded):
    model = u.GibbsClassifier("stumps", reference=convert(rows(200, 220)[0])).fit(X, y)
    refitted = clone(reloaded(model)).fit(X, y)
    assert np.array_equal(refitted.predict_proba(X), model.predict_proba(X))


def test_a_generator_is_saved_as_the_seed_that_it_gave(reloaded):
    model = u.GibbsClassifier(threshold="random", random_state=np.random.default_rng(5)).fit(X, y)
    assert reloaded(model).random_state == model.seed_


class Mine(oracles.RobustTreeClassifier):
    pass


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (u.RobustBaggingClassifier(KNeighborsClassifier(), n_estimators=2), "estimator holds a KN"),
        (u.GibbsClassifier([lambda X: np.full(len(X), "fine")]), "hypotheses holds a function"),
        (oracles.AugmentedClassifier(threat=Choices(lambda row: [row])), "threat holds a Choices"),
        (oracles.AttackDrivenClassifier(max_passes=1), "holds a Perceptron"),
        (make_pipeline(oracles.RobustTreeClassifier()), "it is a Pipeline"),
        (Mine(), "it is a Mine"),
    ],
)
def test_code_is_refused_with_the_alternative_and_the_old_file_stays(model, named, path):
    path.write_text("old")
    with pytest.raises(ValueError, match=f"{named}.*joblib.dump"):
        u.save(model.fit(NUMBERS, y), path)
    assert path.read_text() == "old"


def test_mistakes_in_the_call_are_named(path):
    with pytest.raises(NotFittedError):
        u.save(u.GibbsClassifier(), path)
    with pytest.raises(TypeError, match="model comes first"):
        u.save(path, fitted("tree"))
    with pytest.raises(FileNotFoundError):
        u.load(path)


def test_the_path_is_used_as_given_and_nothing_else_is_left(tmp_path):
    u.save(fitted("tree"), str(tmp_path / "model.v2"))
    assert [file.name for file in tmp_path.iterdir()] == ["model.v2"]


def test_a_model_too_large_to_load_is_not_written(path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="past the limit of 1,000"):
        u.save(fitted("tree"), path)
    assert not path.exists()
