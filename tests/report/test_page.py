import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from model_cases import rows

from unswayed import Box, PartitionClassifier, RobustBaggingClassifier
from unswayed.report import curves, page, run_audit, write_report
from unswayed.report.outcomes import confidence_interval
from unswayed.report.words import multiple, percent, told_apart

MARKUP = '</table><script>alert("x")</script>'
NAMES = {"size": MARKUP, "rate": r"$\frac{1$ & {{ 7*7 }}", "kind": "a\u202eb\x1b"}
LABELS = {"fraud": '<img src=x onerror="alert(1)">', "fine": "$_^$"}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.attributes, self.pieces = html, [], [], []
        self.feed(html)
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.pieces.append(data)

    def section(self, name):
        return Page(re.search(f'<section id="{name}">.*?</section>', self.html, re.S)[0]).text


def table(start, stop):
    X, y = rows(start, stop)
    X = X.assign(size=X["size"] + np.arange(start, stop) / 997).set_axis(range(start, stop))
    return X.rename(columns=NAMES), pd.Series(y, X.index).map(LABELS)


def audit_of(threat, budget):
    model = (
        PartitionClassifier(budget=budget, threat=threat)
        if budget
        else RobustBaggingClassifier(threat=threat, n_estimators=5, random_state=0)
    )
    settings = {"threat": threat, "budget": budget, "command": "unswayed audit '<b>.csv'"}
    return run_audit(*table(0, 150), *table(200, 240), models={"<i>guard": model}, **settings)


@pytest.fixture(scope="module")
def audit():
    swaps = {NAMES["kind"]: {"b": ["a"]}}
    return audit_of(Box(0.3, swaps, bounds=(0, None), movers=[LABELS["fraud"]]), 2)


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.setattr(curves, "ATTACKED_ROWS", 2)

    def write(audit):
        write_report(audit, tmp_path / "report")
        return Page((tmp_path / "report").read_text(encoding="utf-8"))

    return write


def test_a_full_report_states_the_proof_stands_alone_and_keeps_text_as_text(audit, written):
    report = written(audit)
    proven = int((audit.defended.certificates.poison_radius >= 2).sum())
    assert (
        f"Proven: the <i>guard gets {proven} of 40 test rows right, however they are changed within"
        " the declared threat, even if up to 2 training rows are inserted or deleted. Not proven:"
    ) in report.text
    low, high = confidence_interval(proven, 40)
    assert f"95% interval: {low:.1%} to {high:.1%}" in report.text
    assert "2 of 40 rows, at random" in report.section("poison")
    assert "b to a" in report.section("attacker") and "not below 0" in report.section("attacker")
    assert audit.command in report.section("reproduce")

    assert report.tags.count("svg") == 3
    assert not {"script", "img", "link", "iframe"} & set(report.tags)
    assert all(link.startswith("#") for name, link in report.attributes if name.endswith("href"))
    assert not re.search(r"url\((?!#)|@import|https?:", report.html)
    ids = [value for name, value in report.attributes if name == "id"]
    pointers = {value for name, value in report.attributes if name.endswith("edby")}
    assert len(ids) == len(set(ids)) and pointers <= set(ids)

    for text in MARKUP, NAMES["rate"], r"a\u202eb\x1b", *LABELS.values():
        assert text in report.text
    assert "\u202e" not in report.html and "\x1b" not in report.html


def test_rows_known_to_break_are_among_the_weakest_even_outside_the_sample(written, monkeypatch):
    monkeypatch.setattr(curves, "RADIUS_ROWS", 1)
    audit = audit_of(Box(0.4), 0)
    report, broken = written(audit), audit.defended.certificates.changed.any(axis=1)
    named = re.findall(r"Row (\d+) within the threat", report.section("weakest"))
    assert len(named) == min(broken.sum(), 6) > 0
    assert set(map(int, named)) <= set(audit.X_test.index[broken])
    assert "1 of 40 rows, at random" in report.section("radius")
    assert "poisoned training data" in report.text and report.tags.count("svg") == 1


def test_poison_alone_on_a_table_too_large_to_attack(written, monkeypatch):
    monkeypatch.setattr(page, "MAX_CELLS_TO_REFIT", 10)
    audit = audit_of(Box(), 1)
    report = written(audit)
    assert "Not proven: anything about changes to the row being classified" in report.text
    assert "No poisoning attacks are drawn" in report.section("poison")
    radii = audit.defended.certificates.poison_radius
    assert f"proven up to {radii[radii >= 0].min():.0f} edit" in report.section("weakest")


def test_a_result_no_better_than_a_constant_says_so(audit, written):
    assert "no better than always answering" in written(replace(audit, budget=500)).text


def test_a_missing_folder_is_named_before_any_work(audit, tmp_path, monkeypatch):
    monkeypatch.delattr(page, "min_distance")
    with pytest.raises(FileNotFoundError, match="no folder"):
        write_report(audit, tmp_path / "absent" / "report.html")


def test_the_interval_is_clopper_pearson():
    assert confidence_interval(0, 10) == pytest.approx((0, 1 - 0.025**0.1))
    assert confidence_interval(10, 10) == pytest.approx((0.025**0.1, 1))


def test_rounding_hides_neither_a_lost_row_nor_a_tiny_change():
    assert [percent(share) for share in (0, 1e-5, 0.99999, 1)] == [
        *("0.0%", "<0.1%", ">99.9%", "100.0%")
    ]
    assert told_apart(0.5, np.nextafter(0.5, 1)) == ("0.5", "0.5000000000000001")
    assert told_apart(0.3, 0.1 + 0.2) == ("0.3", "0.30000000000000004")
    assert [multiple(reach) for reach in (1 / 3, 1 - 1e-15, 1.0, 1 + 1e-15, 1.006)] == [
        *("0.333", "just under 1", "1", "just over 1", "1.01")
    ]
