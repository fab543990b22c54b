import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from unswayed.cli import fitting

FIT = "fit train.csv --target label --output model.npz"
MISTAKES = [
    ("audit train.csv --epsilon 1", 2, "--target"),
    ("audit train.csv --target label", 2, "Say what the attacker can do"),
    ("adit", 2, "audit"),
    (f"{FIT} --epsilon -1", 2, "--epsilon takes a distance"),
    (f"{FIT} --epsilon nan", 2, "--epsilon takes a distance"),
    (f"{FIT} --epsilon 1 --threat t.toml", 2, "not both"),
    (f"{FIT} --poison 0.01", 2, "whole number of rows or a percentage"),
    (f"{FIT} --poison 5 --learner forest", 2, "proves nothing about --poison"),
    (f"{FIT} --reference test.csv", 2, "no use for --reference"),
    (f"{FIT} --poison 5 --learner gibbs --reference train.csv", 2, "is the training table"),
    (f"{FIT} --seed -1", 2, "--seed"),
    ("audit train.csv --target label --epsilon 1 --min-accuracy 90", 2, "0.9 or 90%"),
    ("fit train.csv --target label --output ./train.csv", 2, "would overwrite train.csv"),
    ("verify m test.csv --output a.csv --witnesses a.csv", 2, "would overwrite a.csv"),
    ("audit - --test - --target label --epsilon 1", 2, "Only one table"),
    ("verify m test.csv --output - --witnesses -", 2, "Only one result"),
    ("verify m test.csv --witnesses - --json", 2, "Only one result"),
    ("fit train.csv --target label --output - --json", 2, "Only one result"),
    ("demo --report -", 2, "Only one result"),
    ("attack train.csv --target label --row 2 --kind trigger", 2, "--epsilon or --threat"),
    ("attack train.csv --target label --row 1", 2, "from line 2 to 201"),
    ("reproduce nothing --output out", 2, "coins"),
    ("fit absent.csv --target label --output m", 3, "absent.csv: No such file"),
    ("fit train.csv --target label --output absent/m", 3, "no folder"),
    ("fit train.csv --target lable --output m", 3, "Did you mean 'label'"),
    ("fit train.csv --target amount --output m", 3, "not a class"),
    (f"{FIT} --drop amount,links --epsilon 1", 3, "there are none"),
    (f"{FIT} --threat absent.toml", 3, "absent.toml"),
    ("predict train.csv test.csv", 3, "train.csv"),
    ("verify train.csv test.csv --epsilon 1", 3, "train.csv"),
]


@pytest.mark.parametrize(("line", "code", "cause"), MISTAKES)
def test_a_mistake_gets_one_line_and_writes_nothing(run, line, code, cause):
    result = run(line, code)
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert cause in result.err
    assert sorted(os.listdir()) == ["test.csv", "train.csv"]


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (KeyboardInterrupt(), 130),
        (MemoryError(), 4),
        (OSError(errno.ENOSPC, "Full"), 4),
        (KeyError(), 70),
    ],
)
def test_only_our_own_faults_get_a_traceback(run, monkeypatch, fault, code):
    def fail(*_):
        raise fault

    monkeypatch.setattr(fitting, "read_table", fail)
    assert ("Traceback" in run(FIT, code).err) == (code == 70)


@pytest.mark.parametrize("slip", [lambda *_: np.ones(2) + np.ones(3), len, np.linspace])
def test_a_slip_in_our_code_is_not_blamed_on_the_input(run, monkeypatch, slip):
    monkeypatch.setattr(fitting, "read_table", slip)
    assert "a fault in unswayed" in run(FIT, 70).err


def test_a_target_with_a_class_for_every_few_rows_is_questioned(run, tables):
    tables.test.round().to_csv("test.csv", index=False)
    assert "right --target" in run("fit test.csv --target amount --output m --learner tree").err
    assert "right --target" not in run(FIT).err


def test_users_text_stays_text(run, tables, monkeypatch):
    names = {"amount": "[red]:smile:\x1b[2J", "fraud": "=cmd|x", "ok": "\x1b]0;title\x07ok"}
    tables.train.rename(columns=names).replace(names).to_csv("train.csv", index=False)
    shown = run("audit train.csv --target label --epsilon 9").out + run(f"{FIT} --epsilon 5%").out
    assert r"[red]:smile:\x1b[2J" in shown
    assert "\n'=cmd|x," in run("predict model.npz train.csv").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "\x1b" not in shown + run("predict model.npz train.csv").out


@pytest.mark.parametrize(
    "command", ["", "demo", "audit", "fit", "predict", "verify", "attack", "reproduce"]
)
def test_help_has_an_example(run, command):
    assert run(f"{command} --help").out.count(f"unswayed {command}") >= 2


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "unswayed", "audit", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "cyclopts" in loaded
    assert not loaded & {"numba", "numpy", "pandas", "sklearn"}


def test_a_closed_pipe_ends_the_command_quietly(run):
    run(FIT)
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "unswayed", "predict", "model.npz", "-"]
    table = Path("test.csv").read_bytes()
    ended = subprocess.run(command, input=table, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("line", "unbuffered", "log"),
    [
        ("predict model.npz train.csv", "1", subprocess.PIPE),
        ("predict model.npz train.csv", "", subprocess.STDOUT),
        ("verify model.npz test.csv --json", "1", subprocess.STDOUT),
        ("--help", "1", subprocess.PIPE),
        ("--version", "1", subprocess.PIPE),
    ],
)
def test_output_that_is_one_byte_short_of_room_is_an_error(run, line, unbuffered, log):
    resource = pytest.importorskip("resource")
    run(f"{FIT} --epsilon 1 --learner tree")
    room = len(run(line).out.encode()) - 1
    with open("out", "wb") as out:
        ended = subprocess.run(
            [sys.executable, "-m", "unswayed", *line.split()],
            stdout=out,
            stderr=log,
            # Under the limit, Python itself would leave cut bytecode files for later tests.
            env={**os.environ, "PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        )
    assert ended.returncode == 4
    assert ended.stderr in (None, b"error: File too large\n")


def test_a_closed_standard_output_is_an_error(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", None)
        assert "Standard output is closed" in run(FIT, 4).err
