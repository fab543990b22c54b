"""Model files: arrays and JSON, never pickle."""

import os
from typing import Any

from unswayed.files.models.archive import read_archive, write_archive
from unswayed.files.models.decoding import decode
from unswayed.files.models.encoding import encode
from unswayed.runtime.errors import InputError

__all__ = ["load", "save"]


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to exactly this path, whole or not at all.

    The file holds the parameters, the threat, the columns and the fitted arrays, and no code. So
    a model that holds another library's estimator, or a function, is refused with a `ValueError`.
    """
    document, pools = encode(model)
    try:
        decode(document, pools)  # a file that would not load is never written
    except ValueError as error:
        raise InputError(f"This {type(model).__name__} cannot be saved: {error}.") from error
    write_archive(path, document, pools)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. Its predictions and certificates are those of the original.

    Nothing in the file is run. One that is damaged, edited or too new raises a `ValueError`.
    """
    try:
        return decode(*read_archive(path))
    except ValueError as error:
        raise InputError(f"Cannot load {os.fspath(path)}: {error}.") from error
