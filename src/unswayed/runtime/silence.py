"""Muting C's `printf`, but not Python's output, which other threads may be writing."""

import ctypes
import os
import platform
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Stream:
    """The C library's `stdout` variable, and the stream that it is not pointing to."""

    def __init__(self, name: str) -> None:
        library = ctypes.CDLL(None)
        library.fopen.restype = ctypes.c_void_p
        self._variable = ctypes.c_void_p.in_dll(library, name)
        self._other = library.fopen(os.devnull.encode(), b"we")
        self._lock, self._n_muting = threading.Lock(), 0

    def mute(self, change: int) -> None:
        with self._lock:
            before, self._n_muting = self._n_muting, self._n_muting + change
            if self._other and 0 in (before, self._n_muting):
                self._variable.value, self._other = self._other, self._variable.value


# Other C libraries do not let the variable be assigned.
_NAME = "__stdoutp" if sys.platform == "darwin" else platform.libc_ver()[0] == "glibc" and "stdout"
_STREAM = _Stream(_NAME) if _NAME else None


@contextmanager
def without_c_output() -> Iterator[None]:
    """Discard what C code prints, until the last thread has left."""
    if _STREAM:
        _STREAM.mute(1)
    try:
        yield
    finally:
        if _STREAM:
            _STREAM.mute(-1)
