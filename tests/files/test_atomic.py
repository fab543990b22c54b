import errno
import os
import stat

import pytest

from unswayed.files.atomic import atomic_write


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "disk full")])
def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, fault):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    with pytest.raises(type(fault)), atomic_write(path) as file:
        file.write(b"new")
        raise fault
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_full_disk_is_blamed_on_the_file_asked_for(tmp_path):
    with pytest.raises(OSError, match="Full") as caught, atomic_write(tmp_path / "out"):
        raise OSError(errno.ENOSPC, "Full")
    assert caught.value.filename == str(tmp_path / "out")


def test_a_new_file_has_ordinary_permissions_and_an_old_one_keeps_its_own(tmp_path):
    plain, path = tmp_path / "plain", tmp_path / "out"
    plain.touch()
    with atomic_write(path):
        pass
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o600)
    with atomic_write(path):
        pass
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_link_stays_a_link(tmp_path):
    link, target = tmp_path / "link", tmp_path / "target"
    link.symlink_to(target)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert target.read_bytes() == b"new"


def test_a_pipe_is_written_directly():
    reading, writing = os.pipe()
    with atomic_write(f"/dev/fd/{writing}") as file:
        file.write(b"new")
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert pipe.read() == b"new"


@pytest.mark.parametrize(("name", "cause"), [("absent/out", "no folder"), ("", "is a folder")])
def test_an_impossible_path_is_named(tmp_path, name, cause):
    with pytest.raises(OSError, match=cause), atomic_write(tmp_path / name):
        pass
