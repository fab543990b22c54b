"""Getting at a file's bytes, without letting a small file unpack until memory runs out."""

import gzip
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from unswayed.runtime.errors import InputError
from unswayed.runtime.limits import refuse_above

MAX_GROWTH = 200  # real tables pack up to about 100 times; deflate can reach 1,000
MAX_CELLS = 1_000_000_000
HARMLESS_SIZE = 1 << 26
PARQUET, ZIP, OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_GZIP = b"\x1f\x8b"
_ENDINGS = {
    _GZIP: (".gz",),
    PARQUET: (".parquet",),
    ZIP: (".zip", ".xlsx", ".ods"),
    OLD_EXCEL: (".xls",),
}
_CLUTTER = re.compile(r"^__MACOSX/|/$")


@contextmanager
def opened(path: Path, confirm: Callable[[bytes], None] | None = None) -> Iterator[IO[bytes]]:
    """The file, or standard input for `-`, seekable and without its gzip or zip wrapping.

    `confirm` is given each binary layer that the file's name does not announce.
    """
    with ExitStack() as stack:

        def check(layer: IO[bytes], ending: str = "") -> None:
            for magic, endings in _ENDINGS.items():
                if confirm and ending not in endings and peek(layer, len(magic)) == magic:
                    confirm(peek(layer, -1))

        def copied(source: IO[bytes]) -> IO[bytes]:
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(source, copy)
            copy.seek(0)
            return copy

        file: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        if not file.seekable():  # formats are told apart by a look ahead
            file = copied(file)
        check(file, path.suffix.lower())
        try:
            if peek(file, 2) == _GZIP:
                file = stack.enter_context(_WatchedGzip(fileobj=file, mode="rb"))
                if peek(file, 4) in (PARQUET, ZIP, OLD_EXCEL):  # these are read from their end
                    check(file := copied(file))
            if peek(file, 4) == ZIP:
                names = [name for name in _check_zip(file) if not _CLUTTER.search(name)]
                if len(names) == 1:  # a workbook has several parts
                    with zipfile.ZipFile(file) as archive, archive.open(names[0]) as entry:
                        check(file := copied(entry))
                    if peek(file, 4) == ZIP:
                        _check_zip(file)
            yield file
        except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"the compressed file is damaged or cut short ({error}).") from None


def is_misnamed(path: Path) -> bool:
    """Whether the file's name announces a binary format that it does not have."""
    for magic, endings in _ENDINGS.items():
        if path.suffix.lower() in endings and path.is_file():
            with path.open("rb") as file:
                return file.read(len(magic)) != magic
    return False


def peek(file: IO[bytes], size: int) -> bytes:
    start, head = file.tell(), file.read(size)
    file.seek(start)
    return head


def check_cells(cells: int, packed_bytes: int) -> None:
    """Refuse, before it is filled in, a table that a sparse format describes in few bytes."""
    refuse_above(MAX_CELLS, cells, "cells")
    _check_growth(cells, "cells", packed_bytes)


def _check_growth(size: int, unit: str, packed_bytes: int) -> None:
    if size > max(HARMLESS_SIZE, MAX_GROWTH * packed_bytes):
        raise InputError(
            f"{packed_bytes:,} bytes unpack to {size:,} {unit}, past the limit of {MAX_GROWTH} "
            "times as many. If the table is genuine, pass it as plain CSV."
        )


class _WatchedGzip(gzip.GzipFile):
    def read(self, size: int | None = -1) -> bytes:
        return self._checked(super().read(size))

    def read1(self, size: int = -1) -> bytes:
        return self._checked(super().read1(size))

    def _checked(self, data: bytes) -> bytes:
        packed: Any = self.fileobj
        _check_growth(self.tell(), "bytes", packed.tell())
        return data


def _check_zip(file: IO[bytes]) -> list[str]:
    """The names of its entries, once they are known to be whole and of a harmless size."""
    start = file.tell()
    size = file.seek(0, 2)
    try:
        with zipfile.ZipFile(file) as archive:
            _check_growth(sum(entry.file_size for entry in archive.infolist()), "bytes", size)
            if (wrong := archive.testzip()) is not None:  # it may be larger than it says
                raise zipfile.BadZipFile(f"{wrong!r} fails its checksum")
    except RuntimeError as error:  # a password, or an unknown method
        raise InputError(f"the zip file cannot be opened ({error}).") from None
    file.seek(start)
    return archive.namelist()
