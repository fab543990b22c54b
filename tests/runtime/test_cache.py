"""Whatever has happened to the compile cache, a kernel gives the right answer."""

import errno
import runpy
import shutil

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

DAMAGE = {
    "emptied": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: bytes(len(data)),
    "overwritten": lambda data: data[: len(data) // 4] + b"\xff" * 40 + data[len(data) // 4 + 40 :],
}


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Gives a kernel as a new process would find it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    file = tmp_path / "times.py"

    def fresh(factor=None):
        if factor:
            start = "from unswayed.runtime.compiled import kernel\n@kernel\n"
            file.write_text(f"{start}def times(x): return {factor} * x")
        return runpy.run_path(str(file))["times"]

    return fresh


def is_cached(times):
    return times(21) == 42 and bool(times.stats.cache_hits)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_is_not_used_and_heals(fresh, tmp_path, suffix, damage):
    fresh(2.0)(21)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    times = fresh()
    assert (times(21), times.stats.cache_hits) == (42, {})
    assert is_cached(fresh())


def test_a_full_disk_does_not_revive_the_code_of_an_older_source(fresh, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert fresh(300.0)(1) == 300
    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "_save_data", full)
        assert fresh(2.0)(21) == 42
    assert fresh()(21) == 42
    assert is_cached(fresh())


def test_a_folder_that_goes_away_is_done_without(fresh, tmp_path):
    times = fresh(2.0)
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    assert times(21) == 42
