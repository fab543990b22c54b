"""Damaged model files, and edited ones whose checksum was made right again."""

import io
import json
import os
import pickle
import zipfile
from contextlib import suppress
from copy import deepcopy
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_cases import CASES, FIXTURES, answers, places, resigned, rows, signed, unpack

import unswayed as u
from unswayed.files.models import archive
from unswayed.files.models.kinds import KINDS

FUZZ = settings(
    max_examples=int(os.environ.get("UNSWAYED_FUZZ_EXAMPLES", 400)),
    derandomize=True,
    deadline=None,
    database=None,
)
TREE = (FIXTURES / "tree.unswayed").read_bytes()


@cache
def _parts(case):
    return unpack(FIXTURES / f"{case}.unswayed")


def parts(case):
    return deepcopy(_parts(case))


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("edited") / "model"

    def load_bytes(content):
        path.unlink(missing_ok=True)
        path.write_bytes(content)
        return u.load(path)

    return load_bytes


def test_every_truncation_and_every_changed_byte_is_refused(load):
    content = (FIXTURES / "linear.unswayed").read_bytes()
    for place in range(len(content)):
        changed = content[:place] + bytes([content[place] ^ 0x11]) + content[place + 1 :]
        for damaged in content[:place], changed:
            with pytest.raises(ValueError, match="Cannot load"):
                load(damaged)


def _npz():
    np.savez(buffer := io.BytesIO(), weights=np.zeros(3))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b"size,rate\n1,2\n", "not a model file"),
        (_npz(), "not a model file"),
        (pickle.dumps([1]), "pickle"),
        (TREE[:-100], "cut short"),
        (TREE + b"\n", "edited"),
        (signed(b"[" * 100_000, {}), "damaged"),
        (signed({"format": 1, "model": 3}, {}), "no fitted model"),
    ],
    ids=range(8),
)
def test_the_fault_is_named(load, content, message):
    with pytest.raises(ValueError, match=message):
        load(content)


def test_a_newer_file_says_so_whatever_its_checksum(load):
    content = signed({"format": 2}, {}, zipfile.ZIP_DEFLATED)[:-64] + bytes(64)
    with pytest.raises(ValueError, match=r"newer format version 2.*Upgrade"):
        load(content)


def _column(name, categories, buckets=0):
    return {
        "kind": "column",
        "fields": {"name": name, "categories": categories, "buckets": buckets},
    }


def _nested(depth):
    return [_nested(depth - 1)] if depth else []


def _cells(*items, width=None):
    return {"kind": "cells", "shape": [len(items)], "width": width, "items": items}


@pytest.mark.parametrize(
    ("case", "where", "value", "message"),
    [
        ("tree", "kind", "os.system", "holds a 'os.system'"),
        ("tree", "fitted/predict", 0, "not a fitted attribute"),
        ("tree", "fitted/n_features_in_", 9, "not a fitted attribute"),
        ("tree", "parameters/max_depth", _nested(70), "limit of 64 levels"),
        ("tree", "fitted/classes_", _cells("a", "a"), "class is blank or repeated"),
        ("tree", "fitted/classes_", _cells("a"), "wrong type or shape"),
        ("tree", "fitted/classes_", _cells("a", "b", width=2**28), "size limit"),
        ("tree", "fitted/threat_/fields/radius", -1, "negative"),
        ("tree", "fitted/vote_/fields/roots/shape", [10**12], "out of place"),
        ("tree", "fitted/vote_/fields/category_sets/shape", [0, 10**12], "impossible shape"),
        ("tree", "fitted/schema_/fields/columns", [], "no such column"),
        ("bagging", "fitted/schema_/fields/columns/2", _column("kind", [1, True]), "repeated"),
        ("bagging", "fitted/schema_/fields/columns/2", _column("kind", [], 2**40), "buckets"),
        ("public-randomness", "parameters/estimator", 3, "wrong type"),
        ("gibbs", "fitted/step_", 0.0, "step is not positive"),
        ("partition", "fitted/vote_/fields/plan/fields/n_partitions", 1, "no such member"),
        ("tree", "fitted/vote_", None, "vote is of the wrong kind"),
    ],
)
def test_a_signed_edit_is_still_checked(load, case, where, value, message):
    document, arrays = parts(case)
    node, keys = document["model"], [int(key) if key.isdigit() else key for key in where.split("/")]
    for key in keys[:-1]:
        node = node[key]
    node[keys[-1]] = value
    with pytest.raises(ValueError, match=message):
        load(signed(document, arrays))


def test_an_index_so_low_that_differences_overflow_is_refused(load):
    document, arrays = parts("partition")
    numbers = document["model"]["fitted"]["vote_"]["fields"]["numbers"]
    arrays["int64.npy"][numbers["start"] + numbers["shape"][0] - 1] = -(2**63)
    with pytest.raises(ValueError, match="member"):
        load(signed(document, arrays))


def test_an_array_header_is_not_believed(load):
    document, arrays = parts("tree")
    header = {"descr": "<f8", "fortran_order": False, "shape": (2**40,)}
    np.lib.format.write_array_header_1_0(lie := io.BytesIO(), header)
    for entry in lie.getvalue(), np.array([object()]):
        with pytest.raises(ValueError, match="damaged"):
            load(signed(document, arrays | {"float64.npy": entry}))


def test_a_small_file_that_unpacks_past_the_limit_is_refused(load, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 100_000)
    document, arrays = parts("tree")
    bomb = signed(document, arrays | {"int8.npy": np.zeros(10**6, np.int8)}, zipfile.ZIP_DEFLATED)
    assert len(bomb) < 10_000
    with pytest.raises(ValueError, match="past the limit of 100,000"):
        load(bomb)


ODD = [0, 1, -1, 2, 3, 255, 2**31 - 1, -(2**31), 2**62, 0.5, 1e-300, 1e99, np.inf, -np.inf, np.nan]


@st.composite
def edited_files(draw):
    case = draw(st.sampled_from(CASES))
    document, arrays = parts(case)
    random = draw(st.randoms(use_true_random=True))
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        if random.random() < 0.5:
            array = arrays[random.choice(list(arrays))]
            place = random.randrange(len(array) or 1)
            with np.errstate(all="ignore"):
                values = [*np.array(ODD).astype(array.dtype), *array[:20], *array[place:][:1] + 1]
                array[place : place + 1] = random.choice(values)
        elif spots := list(places(document["model"])):
            (node, key), (other, other_key) = random.choices(spots, k=2)
            strange = [None, True, "", "any", [], {}, random.choice(list(KINDS)), 10**400]
            node[key] = random.choice(random.choice([ODD, strange, [deepcopy(other[other_key])]]))
            if random.random() < 0.1:
                del node[key]
    return case, signed(document, arrays)


def exercise(model, case):
    """Loading is the only promise about an edited file; after it, errors must still be clear."""
    X = rows(100, 106)[0]
    known = getattr(model, "schema_", None)
    swaps = {column.name: "any" for column in getattr(known, "columns", ()) if column.n_codes}
    with suppress(ValueError), np.errstate(all="ignore"):
        assert set(answers(model, case, time_limit=0.01)["prediction"]) <= set(model.classes_)
        if hasattr(model, "predict_proba"):
            assert model.predict_proba(X).shape == (len(X), len(model.classes_))
        if known is not None:
            found = u.certify(model, X, threat=u.Box(1.5, swaps), time_limit=0.01)
            assert np.array_equal(found.prediction, model.predict(X))
        if hasattr(model, "draw"):
            assert len(model.draw(0).predict(X)) == len(X)


@FUZZ
@given(edited_files())
def test_an_edited_file_is_refused_or_safe_to_run(load, edited):
    case, content = edited
    try:
        model = load(content)
    except ValueError as error:
        assert str(error).startswith("Cannot load")
    else:
        exercise(model, case)


@FUZZ
@given(st.randoms(use_true_random=True))
def test_an_edited_container_is_refused_or_holds_the_same_model(load, random):
    content = bytearray(TREE)
    for _ in range(random.randint(1, 3)):
        content[random.choice([random.randrange(-400, 0), random.randrange(len(TREE))])] = (
            random.choice([0, 1, 8, 12, 14, 255, random.randrange(256)])
        )
    with suppress(ValueError):
        model = load(resigned(bytes(content)))
        assert answers(model, "tree") == json.loads((FIXTURES / "tree.json").read_text())
