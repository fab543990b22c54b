from itertools import chain, repeat

import numpy as np
import pandas as pd
import polars as pl
import pytest

from unswayed import (
    AgnosticRobustClassifier,
    Choices,
    PartitionClassifier,
    accuracy_ceiling,
    certify,
)
from unswayed.certificates import enumeration
from unswayed.oracles import AugmentedClassifier, FiniteClassifier
from unswayed.threats import choices
from unswayed.threats.choices import join_rows, split_rows


class Rule:
    """A classifier that applies a function to each row, and notes what it was given."""

    classes_ = np.array([0, 1])

    def __init__(self, function):
        self.function, self.given = function, []

    def predict(self, X):
        self.given.append(X)
        return np.array([int(self.function(row)) for row in split_rows(X)])


CELLS = {"n": [0, 2, 5, 9], "kind": ["a", "b", "a", None], "x": [0.5, None, 1.5, 2.5]}
FRAMES = {
    "pandas": pd.DataFrame(CELLS, index=[7, 7, 3, 1]),
    "categories": pd.DataFrame(CELLS).astype({"kind": "category"}),
    "nullable": pd.DataFrame(CELLS).convert_dtypes(),
    "polars": pl.DataFrame(CELLS),
    "polars categories": pl.DataFrame(CELLS).cast({"kind": pl.Categorical}),
}


@pytest.mark.parametrize("X", FRAMES.values(), ids=FRAMES)
def test_frames(X):
    def variants(row):
        yield {"n": row["n"] + 1.5}
        if row["kind"] == "a" and row["n"] == 0:
            yield {"kind": "new"}

    model = Rule(lambda row: row["n"] > 3 or row["kind"] == "new")
    result = certify(model, X, [0, 0, 1, 0], threat=Choices(variants))
    assert result.verdict.tolist() == ["broken", "broken", "robust", "broken"]
    assert result.poison_radius.tolist() == [-1, -1, 0, -1]
    assert type(result.witness) is type(X)
    assert model.predict(result.witness).tolist() == [1, 1, 1, 1]
    assert np.argwhere(result.changed).tolist() == [[0, 1], [1, 0]]
    assert result.to_frame()["witness_n"].tolist()[1] == 3.5
    assert not isinstance(X, pd.DataFrame) or result.witness.index.equals(X.index)


@pytest.mark.parametrize("X", FRAMES.values(), ids=FRAMES)
def test_rows_that_do_not_change_keep_their_types(X):
    again = join_rows(split_rows(X)[1::2], X)
    assert list(again.dtypes) == list(X.dtypes)


def test_polars_columns_of_missing_values_keep_their_types():
    X = FRAMES["polars"]
    assert join_rows(split_rows(X)[3:], X).schema == X.schema


@pytest.mark.parametrize("container", [list, tuple, np.array, pd.Series, pl.Series])
def test_text(container):
    X = container(["good", "good good", "bad"])
    threat = Choices(lambda text: [text.replace("good", "satisfactory", 1)])
    result = certify(Rule(lambda text: "good" in text), X, threat=threat)
    assert result.verdict.tolist() == ["broken", "robust", "robust"]
    assert list(result.witness) == ["satisfactory", "good good", "bad"]
    assert container is tuple or type(result.witness) is type(X)
    assert result.changed.ravel().tolist() == [True, False, False]
    assert len(result.to_frame()) == 3


@pytest.mark.parametrize("batch", [1, 4, 1000])
def test_arrays_match_a_plain_loop_in_batches_of_any_size(batch, monkeypatch):
    monkeypatch.setattr(enumeration, "_VARIANTS_PER_BATCH", batch)
    rng = np.random.default_rng(0)
    X, y = rng.integers(-3, 4, (30, 3)), rng.integers(2, size=30)
    X.flags.writeable = False

    def variants(x):
        for column in range(3):  # one array, changed again and again
            x[column] -= 1
            yield x

    model = Rule(lambda x: x.sum() > 0)
    result = certify(model, X, y, threat=Choices(variants, movers=[1]))
    expected = np.where(y == 1, X.sum(axis=1) > 3, X.sum(axis=1) <= 0)
    assert np.array_equal(result.verdict == "robust", expected)
    assert max(map(len, model.given[1:])) <= batch
    assert np.array_equal(model.predict(result.witness) == y, expected)


def test_integer_arrays_are_not_truncated_and_images_keep_their_shape():
    threat = Choices(lambda x: [x + 0.9])
    for X in (np.zeros((2, 2), int), np.zeros((2, 3, 3), int), [[0, 0], [0, 0]]):
        result = certify(Rule(lambda x: np.max(x) > 0.5), X, threat=threat)
        assert result.verdict.tolist() == ["broken"] * 2
        assert np.shape(result.witness) == np.shape(X)


def test_the_poison_radius_is_the_least_over_the_variants():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(400, 2))
    model = PartitionClassifier(budget=3).fit(X, X[:, 0] > 0)
    X, y = X[:40], X[:40, 0] > 0
    result = certify(model, X, y, threat=Choices(lambda x: [x - 0.3, x + 0.3]))
    each = [certify(model, X + shift, y).poison_radius for shift in (-0.3, 0, 0.3)]
    assert np.array_equal(result.poison_radius, np.min(each, axis=0))
    assert result.poison_radius.max() > 0


@pytest.mark.parametrize(
    ("X", "function", "message"),
    [
        (["text"], str.upper, "must yield variants"),
        (["text"], lambda row: None, "must yield variants"),
        (FRAMES["pandas"], lambda row: [{"m": 1}], "unknown column 'm'"),
        (FRAMES["pandas"], lambda row: [[1, 2, 3]], "must be a dict"),
        (np.zeros((1, 2)), lambda row: row + 1, r"shape \(\), but the row has the shape \(2,\)"),
    ],
)
def test_bad_variants_are_named(X, function, message):
    with pytest.raises((TypeError, ValueError), match=message):
        certify(Rule(lambda row: 0), X, threat=Choices(function))


@pytest.mark.parametrize("container", [list, pd.Series, np.array])
def test_a_listed_dict_may_drop_and_add_keys(container):
    X = container([{"a": 1, "b": 1}, {"b": 1}])
    threat = Choices(lambda words: [{"a": 1}] if "a" in words else [{"b": 1, "c": 1}])
    result = certify(Rule(lambda words: "b" in words), X, threat=threat)
    assert result.verdict.tolist() == ["broken", "robust"]
    assert result.witness[0] == {"a": 1}


def test_none_reaches_the_model_as_none():
    cells = pd.Series(["a", np.nan], dtype=object)
    on_frame = Rule(lambda row: row["kind"] is None), Choices(lambda row: [{"kind": None}])
    on_series = Rule(lambda cell: cell is None), Choices(lambda cell: [None])
    for X, (model, threat) in (cells.to_frame("kind"), on_frame), (cells, on_series):
        assert certify(model, X, threat=threat).verdict.tolist() == ["broken"] * 2


@pytest.mark.parametrize("dtype", [object, "Int64"])
def test_large_integers_beside_missing_values_keep_their_digits(dtype):
    X = pd.DataFrame({"id": pd.Series([2**53 + 1, None], dtype=dtype)})
    assert split_rows(join_rows(split_rows(X), X)) == [{"id": 2**53 + 1}, {"id": None}]


def test_an_array_of_word_lists_stays_one():
    X = np.array([["a", "b"], ["c"]], object)
    assert join_rows([["a"], ["c"]], X).tolist() == [["a"], ["c"]]
    assert join_rows([["a"], ["c"]], X).shape == (2,)


def test_many_variants_are_counted_before_they_are_held(monkeypatch):
    monkeypatch.setattr(choices, "_HELD_BEFORE_COUNTING", 3)
    monkeypatch.setattr(choices, "MAX_VARIANTS", 10)
    held, once = [], iter("abcdefghij")
    assert list(Choices(lambda row: iter("abcdefghij")).variants(["x"], [True])) == [
        [*"xabcdefghij"]
    ]
    with pytest.raises(ValueError, match="on each call"):
        list(Choices(lambda row: once).variants(["x"], [True]))
    monkeypatch.setattr(choices, "complete_variant", lambda variant, *_: held.append(variant))
    with pytest.raises(ValueError, match="limit of 10"):
        list(Choices(lambda row: range(11)).variants(["x"], [True]))
    assert held == [0, 1, 2]


@pytest.mark.parametrize("batch", [3, 1000])
def test_a_row_with_too_many_variants_is_unknown_and_the_others_are_decided(batch, monkeypatch):
    monkeypatch.setattr(choices, "MAX_VARIANTS", 10)
    monkeypatch.setattr(enumeration, "_VARIANTS_PER_BATCH", batch)
    offers = {
        "just enough": ["ok"] * 10,
        "endless": repeat("ok"),
        "endless and weak": chain(["ok"] * 9, ["bad"], repeat("ok")),
        "weak too late": chain(["ok"] * 20, ["bad"]),
        "weak": ["bad"],
    }
    model = Rule(lambda text: text == "bad")
    with pytest.warns(UserWarning, match="for row 1, row 3: .* limit of 10"):
        result = certify(model, list(offers), threat=Choices(offers.get), time_limit=None)
    assert result.verdict.tolist() == ["robust", "unknown", "broken", "unknown", "broken"]
    assert result.poison_radius.tolist() == [0, -1, -1, -1, -1]
    assert result.witness == ["just enough", "endless", "bad", "weak too late", "bad"]


@pytest.mark.parametrize(
    ("listing", "predicting", "calling"),
    [(1e-2, 0, 0), (0, 1e-2, 0), (1e-4, 1e-4, 1e-2), (1e-5, 1e-5, 0)],
)
def test_each_row_has_the_time_limit_to_itself(listing, predicting, calling, monkeypatch):
    now, spent = [0.0], dict.fromkeys("abcde", 0.0)
    monkeypatch.setattr(enumeration, "perf_counter", lambda: now[0])

    def spend(text, seconds):
        now[0] += seconds
        spent[text[0]] += seconds
        return text

    class Slow(Rule):
        def predict(self, X):
            return super().predict([spend(text, predicting + calling / len(X)) for text in X])

    offers = {"a": "aaa", "b": repeat("b"), "c": ["c!"], "d": repeat("d"), "e": "eee"}
    threat = Choices(lambda text: (spend(variant, listing) for variant in offers[text]))
    with pytest.warns(UserWarning, match=r"for row 1, row 3: .* time_limit=0\.2"):
        result = certify(Slow(lambda text: "!" in text), [*offers], threat=threat, time_limit=0.2)
    assert result.verdict.tolist() == ["robust", "unknown", "broken", "unknown", "robust"]
    assert 0.2 <= spent["b"] < 0.26
    assert 0.2 <= spent["d"] < 0.26


def test_a_costly_row_after_many_cheap_ones_keeps_the_time_limit(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(enumeration, "perf_counter", lambda: now[0])

    def rule(text):
        now[0] += 1e-3 * (text == "long")
        return False

    threat = Choices(lambda text: repeat(text) if text == "long" else [text] * 100)
    with pytest.warns(UserWarning, match="for row 100:"):
        result = certify(Rule(rule), ["a"] * 100 + ["long"], threat=threat)
    assert result.verdict.tolist() == ["robust"] * 100 + ["unknown"]
    assert 1 <= now[0] < 1.1


def test_no_time_tries_one_variant():
    offers = {"a": [], "b": ["bad"], "c": ["ok", "bad"]}
    with pytest.warns(UserWarning, match="for row 2:"):
        result = certify(Rule("bad".__eq__), [*offers], threat=Choices(offers.get), time_limit=0)
    assert result.verdict.tolist() == ["robust", "broken", "unknown"]


@pytest.mark.parametrize(
    "use",
    [
        lambda X, y, threat: accuracy_ceiling(X, y, threat),
        lambda X, y, threat: AugmentedClassifier(threat=threat).fit(X, y),
        lambda X, y, threat: FiniteClassifier([lambda X: X["x"] > 1], threat=threat).fit(X, y),
        lambda X, y, threat: AgnosticRobustClassifier(AugmentedClassifier(), threat=threat).fit(
            X, y
        ),
    ],
)
def test_training_and_the_ceiling_name_the_row_with_too_many_variants(use, monkeypatch):
    monkeypatch.setattr(choices, "MAX_VARIANTS", 10)
    X = pd.DataFrame({"x": [0, 1, 2, 3]}, index=[*"abcd"])
    threat = Choices(lambda row: repeat(row) if row["x"] == 2 else [])
    with pytest.raises(ValueError, match=r"limit of 10 for row 2 .*\(index c, {'x': 2}\)"):
        use(X, X["x"] > 1, threat)
