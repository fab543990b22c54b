"""Writing a file whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary file that replaces `path` only if the block ends without an error.

    A full disk or Ctrl-C thus leaves the old file whole. A symbolic link is followed, and an old
    file keeps its permissions. Pipes and devices cannot be replaced, so they are written directly.
    """
    path = Path(path)
    try:
        with path.open("ab") if is_stream(path) else _replacing(path) as file:
            yield file
    except OSError as error:
        if error.errno in _NO_ROOM:
            error.filename = str(path)
        raise


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    target = check_writable(path)
    draft = target.with_name(f".unswayed-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def is_stream(path: Path) -> bool:
    """Whether the path is a pipe, a device, or a name for one of this process's open files."""
    own_file = path.as_posix().startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))
    return own_file or (path.exists() and not path.is_file() and not path.is_dir())


def check_writable(path: Path) -> Path:
    """The file that writing to `path` would replace. Call it early to fail before long work."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {target.parent}.")
    if not all(os.access(part, os.W_OK) for part in (target.parent, target) if part.exists()):
        raise PermissionError(f"Cannot write {path}: permission denied.")
    return target
