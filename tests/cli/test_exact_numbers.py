"""`verify` proves about the numbers that the file holds, in every format."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from unswayed import save
from unswayed.oracles import RobustTreeClassifier

TIME = 1_700_000_000_000_000_000  # the next float64 is 256 further
ARFF = "@relation r\n@attribute feature_1 numeric\n@attribute label {0,1}\n@data\n"
LAYOUTS = {
    "csv": ("feature_1,label\n", "{},0\n"),
    "arff": (ARFF, "{},0\n"),
    "sparse arff": (ARFF, "{{0 {}}}\n"),
    "libsvm": ("", "0 1:{} # 1:5\n"),
}


@pytest.fixture
def times(tables):
    X = pd.DataFrame({"feature_1": [float(TIME), TIME + 256.0]})
    save(RobustTreeClassifier().fit(X, [0, 1]), "model")


@pytest.mark.parametrize("other", [0, 1.5, "1e3"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_huge_integer_in_text_is_predicted_but_not_moved(run, times, layout, other):
    header, line = LAYOUTS[layout]
    Path("t").write_text(header + "".join(map(line.format, [other, TIME + 118, TIME + 138])))
    assert run("predict model t").csv()["prediction"].tolist() == [0, 0, 1]
    assert f"holds {TIME + 118} in row 1" in run("verify model t --epsilon 20", 3).err


@pytest.mark.parametrize("layout", LAYOUTS)
def test_huge_floats_among_fractions_still_move(run, times, layout):
    header, line = LAYOUTS[layout]
    Path("t").write_text(header + "".join(map(line.format, [1.5, TIME, "1.7e18"])))
    assert run("verify model t --epsilon 256 --json").json()["broken"] == 2


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64"])
def test_a_huge_integer_in_parquet_is_not_moved(run, times, dtype):
    pd.DataFrame({"feature_1": [0, TIME + 118]}, dtype=dtype).to_parquet("t")
    assert f"holds {TIME + 118} in row 1" in run("verify model t --epsilon 20", 3).err


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]", "float16"])
def test_narrow_floats_in_parquet_reach_the_value_typed_one_radius_away(run, dtype):
    def predictions(step):
        pd.DataFrame({"a": (hundredths + step) / 100}, dtype=dtype).to_parquet("t")
        return run("predict model t").csv()["prediction"]

    hundredths = np.arange(100, 300, 2)
    X, y = pd.DataFrame({"a": hundredths / 100}), np.arange(100) // 3 % 2
    save(RobustTreeClassifier(max_depth=100).fit(X, y), "model")
    below, above, own = map(predictions, [-1, 1, 0])
    flips = (below != own) | (above != own)
    run("verify model t --epsilon 0.01 --output v.csv --witnesses w.csv")
    robust = pd.read_csv("v.csv")["verdict"] == "robust"
    assert flips.sum() > 20 and robust.sum() > 20
    assert not robust[flips].any()
