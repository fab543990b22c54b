"""The container: a zip of one JSON document and one flat `.npy` array for each element type.

The zip's comment, and so the file's last 64 bytes, is the SHA-256 of all the bytes before it.
"""

import hashlib
import io
import json
import os
import zipfile
import zlib
from tokenize import TokenError
from typing import Any

import numpy as np

from unswayed import __version__
from unswayed.files.atomic import atomic_write
from unswayed.runtime.arrays import Array, require
from unswayed.runtime.errors import InputError

FORMAT = 1
MAX_BYTES = 2**32
MAX_JSON_BYTES = 2**28
ELEMENT_TYPES = (
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(f"float{bits}" for bits in (16, 32, 64)),
)

Pools = dict[str, Array]  # by element type

_DOCUMENT = "model.json"
_ZIP_MAGIC = b"PK\x03\x04"
_DIGEST_BYTES = 64
_FOREIGN = "it is not a model file written by unswayed.save"
_DAMAGED = "it was cut short, damaged or edited. Copy it again, or refit and save the model"
# What zipfile, json and numpy's header parser raise on nonsense.
_PARSE_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OverflowError),
    *(ValueError, TypeError, SyntaxError, TokenError),
)


class _RefusedError(InputError):
    """A fault that can be named better than as damage."""


def write_archive(path: str | os.PathLike[str], model: Any, pools: Pools) -> None:
    """Write an encoded model. Entries carry no date, so equal models give equal bytes."""
    document = {"format": FORMAT, "written_by": f"unswayed {__version__}", "model": model}
    text = json.dumps(document, allow_nan=False, separators=(",", ":"))
    _refuse_oversize(len(text), len(text) + sum(pool.nbytes for pool in pools.values()) + 2**16)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text)
        for name, pool in pools.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, pool.astype(_stored(name), copy=False), (1, 0))
        archive.comment = bytes(_DIGEST_BYTES)
    content = buffer.getbuffer()
    content[-_DIGEST_BYTES:] = _digest(content)
    with atomic_write(path) as file:
        file.write(content)


def read_archive(path: str | os.PathLike[str]) -> tuple[Any, Pools]:
    """The encoded model and its arrays. Sizes are checked before anything is allocated."""
    with open(path, "rb") as file:
        content = _read_whole(file)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            document = _read_document(archive)
            require(content[-_DIGEST_BYTES:] == _digest(memoryview(content)), "wrong checksum")
            present = [name for name in ELEMENT_TYPES if f"{name}.npy" in archive.namelist()]
            return document.get("model"), {name: _read_pool(archive, name) for name in present}
    except _RefusedError:
        raise
    except _PARSE_ERRORS as error:
        raise InputError(_DAMAGED) from error


def _stored(name: str) -> np.dtype[Any]:
    return np.dtype(name).newbyteorder("<")


def _digest(content: memoryview) -> bytes:
    return hashlib.sha256(content[:-_DIGEST_BYTES]).hexdigest().encode()


def _refuse_oversize(json_bytes: int, all_bytes: int) -> None:
    for part, size, limit in ("JSON", json_bytes, MAX_JSON_BYTES), ("size", all_bytes, MAX_BYTES):
        if size > limit:
            raise _RefusedError(
                f"the model's {part}, {size:,} bytes, is past the limit of {limit:,}"
            )


def _read_whole(file: io.BufferedReader) -> bytes:
    start = file.peek(len(_ZIP_MAGIC))[: len(_ZIP_MAGIC)]
    require(start != b"", "it is empty")
    require(start[:1] != b"\x80", "it is a pickle, which could run code and so is never opened")
    require(_ZIP_MAGIC.startswith(start), _FOREIGN)
    _refuse_oversize(0, os.fstat(file.fileno()).st_size)
    return file.read()


def _read_document(archive: zipfile.ZipFile) -> dict[str, Any]:
    if _DOCUMENT not in archive.namelist():
        raise _RefusedError(_DAMAGED if len(archive.comment) == _DIGEST_BYTES else _FOREIGN)
    entries, size = archive.infolist(), archive.getinfo(_DOCUMENT).file_size
    _refuse_oversize(size, sum(entry.file_size for entry in entries))
    bounded = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED  # other methods unpack without a limit
    require([entry.compress_type in bounded for entry in entries], "unknown compression")
    with archive.open(_DOCUMENT) as entry:
        document = json.loads(entry.read(size))
    written = document.get("format") if isinstance(document, dict) else None
    if type(written) is not int or written < 1:
        raise _RefusedError(_FOREIGN)
    if written > FORMAT:
        raise _RefusedError(
            f"it has the newer format version {written}, and this unswayed reads up to {FORMAT}. "
            "Upgrade unswayed"
        )
    return document


def _read_pool(archive: zipfile.ZipFile, name: str) -> Array:
    info = archive.getinfo(f"{name}.npy")
    with archive.open(info) as entry:
        require(np.lib.format.read_magic(entry) == (1, 0), "unknown array header")
        shape, _, dtype = np.lib.format.read_array_header_1_0(entry)
        size = info.file_size - entry.tell()
        require(dtype == _stored(name) and shape == (size / dtype.itemsize,), "wrong array header")
        stored = np.frombuffer(entry.read(size), np.uint8 if name == "bool" else dtype)
    return stored.astype(name)  # a copy that is native, aligned and writable, as kernels expect
