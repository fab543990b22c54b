import io
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from unswayed.cli import main


def payments(n, seed):
    random = np.random.default_rng(seed)
    fraud = random.random(n) < 0.4
    return pd.DataFrame(
        {
            "amount": (100 + 60 * fraud + random.normal(0, 25, n)).round(2),
            "links": random.poisson(2 + 3 * fraud),
            "country": random.choice(["DE", "AT", "CH"], n),
            "label": np.where(fraud, "fraud", "ok"),
        }
    )


@pytest.fixture
def tables(tmp_path, monkeypatch):
    """train.csv and test.csv in the current folder, and their frames."""
    monkeypatch.chdir(tmp_path)
    train, test = payments(200, 0), payments(40, 1)
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    return SimpleNamespace(train=train, test=test)


@pytest.fixture
def run(capsys, tables):
    """Run a command line in this process, and check its exit code."""

    def run(line, code=0):
        returned = main(line.split())
        out, err = capsys.readouterr()
        assert returned == code, err
        return SimpleNamespace(
            out=out,
            err=err,
            json=lambda: json.loads(out, parse_constant=pytest.fail),
            csv=lambda: pd.read_csv(io.StringIO(out)),
        )

    return run
