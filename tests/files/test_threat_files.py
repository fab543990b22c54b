import json
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from unswayed import Box
from unswayed.columns import Schema
from unswayed.files.threats import KEYS, read_threat, rules_of

X = pd.DataFrame(
    {
        "amount": [10.0, None, 210.0],
        "links": [0, 3, 7],
        "country": ["DE", "AT", None],
        "plan": pd.Categorical([1, 2, 1]),
    }
)


def read(folder, content, X=X, classes=("fraud", "ok")):
    path = folder / "threat.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_threat(path, X, Schema.infer(X), classes)


def test_a_file_says_all_that_a_box_can(tmp_path):
    content = """\ufeffradius = 0.5
        movers = ["Fraud"]
        integers = ["links"]
        max_changes = 2
        [columns]
        Amount = [-inf, "5%"]
        country = { DE = ["AT", "?"], "" = "DE" }
        plan = { 1 = [2] }
        [bounds]
        links = [0, inf]
    """
    swaps = {"country": {"DE": ["AT", None], None: ["DE"]}, "plan": {1: [2]}}
    columns = {"amount": (None, 10), **swaps}
    box = Box(0.5, columns, {"links": (0, None)}, ["fraud"], integers=["links"], max_changes=2)
    assert read(tmp_path, content.replace("\n", "\r\n")) == box


@pytest.mark.parametrize(
    ("content", "box"),
    [
        ('radius = "5%"', Box(columns={"amount": 10, "links": 0.35})),
        ('radius = ["-1%", 0]\ncolumns.links = 0', Box(columns={"amount": (-2, 0), "links": 0})),
        (
            "radius = [-1, 2]\nbounds = [0, 9]\nintegers = true",
            Box((-1, 2), None, (0, 9), integers=True),
        ),
        (
            'radius = [1, [0, 2], "any", 0]',
            Box(columns={"amount": 1, "links": (0, 2), "country": "any", "plan": 0}),
        ),
    ],
)
def test_the_radius_takes_every_form(tmp_path, content, box):
    assert read(tmp_path, content) == box


def test_movers_are_spelled_as_the_labels_are(tmp_path):
    assert read(tmp_path, 'radius = 1\nmovers = "+1"', classes=(-1, 1)).movers == (1,)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("radius = 1\nmover = 'fraud'", "unknown key 'mover'"),
        ("", "nothing may change"),
        ("radius = 5%", "not valid TOML.*line 1"),
        ("radius = 1".encode("utf-16"), "UTF-8"),
        ("radius = -1", "negative"),
        ("radius = '-5%'", "negative"),
        ("radius = nan", "NaN"),
        ("radius = [1, 2]", "one entry for each of the 4 columns"),
        ("columns.amuont = 1", "Did you mean 'amount'"),
        ("columns.amount = 1\ncolumns.AMOUNT = 2", "twice"),
        ("columns.amount = [1, 2]", "low <= 0 <= high"),
        ("columns.amount = 'any'", "'amount' is numeric"),
        ("columns.country = '5%'", "'country' is categorical"),
        ("columns = 3", "must be a table"),
        ("radius = 1\nmovers = ['spam']", "movers names 'spam'"),
        ("[columns]\namount = 1\nmovers = ['fraud']", "'movers' must come before"),
    ],
)
def test_a_fault_is_named(tmp_path, content, cause):
    with pytest.raises(ValueError, match=f"threat.toml: .*{cause}"):
        read(tmp_path, content)


def test_the_phishing_example_is_a_valid_threat(tmp_path):
    content = (Path(__file__).parents[2] / "examples" / "phishing.toml").read_text()
    table = pd.DataFrame(dict.fromkeys(tomllib.loads(content)["columns"], (0, 1)))
    box = read(tmp_path, content, table, ("legitimate", "phishing"))
    assert (box.movers, box.columns["ratio_digits_url"]) == (("phishing",), 0.1)


def inline(pairs):
    return "{" + ", ".join(f"{json.dumps(key)} = {value}" for key, value in pairs.items()) + "}"


WORDS = st.sampled_from([*X, "any", "5%", "-1e999%", "%", "", "DE", "1", "fraud"])
LEAVES = st.sampled_from(["0", "1", "-2.5", "inf", "-inf", "nan", "true", "9" * 400, "2024-01-01"])
VALUES = st.recursive(
    LEAVES | WORDS.map(json.dumps),
    lambda inner: (
        st.lists(inner, max_size=4).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(WORDS, inner, max_size=3).map(inline)
    ),
    max_leaves=6,
)
FILES = st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2).map(
    lambda rules: "\n".join(f"{key} = {value}" for key, value in {"radius": 1, **rules}.items())
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(FILES | st.binary(max_size=30))
def test_any_file_gives_a_box_or_a_message(tmp_path_factory, content):
    try:
        box = read(tmp_path_factory.getbasetemp(), content)
    except ValueError as error:
        assert "threat.toml: " in str(error)
    else:
        assert Box(**box.arguments()) == box
        assert read(tmp_path_factory.getbasetemp(), tomli_w.dumps(rules_of(box))) == box


def test_a_percentage_moves_true_and_false_all_the_way_or_not_at_all(tmp_path):
    flags = pd.DataFrame({"member": [True, False]})
    assert read(tmp_path, 'radius = "60%"', flags) == Box(columns={"member": 0})
    assert read(tmp_path, 'radius = "100%"', flags) == Box(columns={"member": 1})


@pytest.mark.parametrize(
    ("cells", "share", "radius"),
    [
        ([1000000.14, 1000000.23], 50, 0.045),
        ([0, 1_700_000_000_123], 100, 1_700_000_000_123),
        (pd.Series([1.1, 3.3], dtype="float32"), 0.7, 0.0154),
        ([0, 0.30000000000000004], 7, 0.021000000000000005),
    ],
)
def test_a_percentage_is_no_less_than_on_paper(tmp_path, cells, share, radius):
    threat = read(tmp_path, f'radius = "{share}%"', pd.DataFrame({"a": cells}))
    assert threat == Box(columns={"a": radius})


def test_a_percentage_of_no_range_is_never_silent(tmp_path):
    path, notes, table = tmp_path / "threat.toml", [], X.assign(links=3, empty=float("nan"))
    path.write_text('radius = "50%"')
    box = read_threat(path, table, Schema.infer(table), (), notes.append)
    assert box == Box(columns={"amount": 100, "links": 0, "empty": 0})
    assert "cannot move 'links', 'empty', whose range in these rows is zero" in notes[0]
    with pytest.raises(ValueError, match=r"'amount', 'links'.*nothing else moves"):
        read(tmp_path, 'radius = "50%"', X[:1])


def test_a_swap_does_not_depend_on_which_categories_the_rows_hold(tmp_path):
    content = 'columns.country = { DE = ["TRUE", 12.0] }'
    more = pd.DataFrame({"country": ["DE", "True", "12"]})
    expected = Box(columns={"country": {"DE": ["True", "12"]}})
    assert read(tmp_path, content) == read(tmp_path, content, more) == expected


def test_a_swap_with_a_category_that_no_row_holds_is_pointed_out(tmp_path):
    path, notes = tmp_path / "threat.toml", []
    path.write_text('[columns]\ncountry = { DE = ["TA", "?"], ED = "AT" }\nplan = { 1 = 2 }')
    read_threat(path, X, Schema.infer(X), (), notes.append)
    assert notes == [f"{path}: column 'country' never holds 'ED', 'TA'. A misspelling?"]
