"""The manual's examples run, its links lead somewhere, and it names everything public."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from xgboost import XGBClassifier

import unswayed
from unswayed.cli import main
from unswayed.cli.commands import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, languages):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(languages):
    pages = [page for page in PAGES if blocks(page, languages)]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


@pages_with("python")
def test_python_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), names)
    assert any(getattr(value, "__module__", "").startswith("unswayed") for value in names.values())


@pytest.fixture
def payments(tmp_path, monkeypatch):
    """The files that the manual's commands name."""
    monkeypatch.chdir(tmp_path)
    X = pd.DataFrame(np.random.default_rng(0).random((120, 2)), columns=["amount", "links"])
    fraud = X["amount"] > 0.6
    table = X.assign(fraud=np.where(fraud, "fraud", "ok"))
    for name in ("payments.csv", "test.csv"):
        table.to_csv(name, index=False)
    X.rename_axis("payment").to_csv("today.csv")
    pins = 'target = "fraud"\nclasses = ["fraud", "ok"]\npoison = 2\ncolumns.amount = "number"'
    Path("payments.toml").write_text(pins)
    XGBClassifier(n_estimators=3, n_jobs=1).fit(X, fraud).save_model("xgboost.json")
    unswayed.save(unswayed.RobustBaggingClassifier().fit(X, table["fraud"]), "model.npz")


def commands():
    text = "".join(block for page in PAGES for block in blocks(page, "sh|console"))
    return sorted(set(re.findall(r"^(?:\$ )?(?:\S*/)?unswayed (.*?) *(?:#.*)?$", text, re.M)))


@pytest.mark.parametrize("line", commands())
def test_commands_run(line, payments):
    words = shlex.split(line)
    if words[0] == "reproduce":  # it takes minutes, and the experiments have their own tests
        assert app.parse_args(words, exit_on_error=False)[0].__name__ == "reproduce"
    else:
        assert main(words) == 0


@pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("package", [unswayed, unswayed.oracles, unswayed.attacks, unswayed.report])
def test_the_api_page_names_everything_public(package):
    named = set(re.findall(r"[`.](\w+)", (ROOT / "docs" / "api.md").read_text("utf-8")))
    assert set(package.__all__) <= named
