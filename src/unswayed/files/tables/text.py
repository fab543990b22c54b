"""A file's bytes as text."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from unswayed.runtime.errors import InputError

Pieces = Iterator[tuple[int, str]]  # text of whole rows, with the number of its first line

# Bytes that cannot be decoded become NUL, which no table holds, so one search finds their line.
AS_NUL = "unswayed.as_nul"
codecs.register_error(AS_NUL, lambda error: ("\0", error.end))
# On any line, so that a row reads the same wherever it stands.
_BYTE_ORDER_MARKS = re.compile("(?m)^\ufeff+")


def read_pieces(file: IO[bytes], encoding: str, size: int) -> Pieces:
    """The text in pieces of about `size` characters that end where a row does."""
    try:
        stream = io.TextIOWrapper(file, encoding, AS_NUL)
    except LookupError:
        raise InputError(f"--encoding names {encoding!r}, which is not a text encoding.") from None
    line = 1
    try:
        while (text := stream.read(size) + stream.readline()) or line == 1:
            if '"' in text and text.count('"') % 2:
                text += _rest_of_quote(stream, size)
            if (place := text.find("\0")) >= 0:
                raise _not_text(line + text.count("\n", 0, place), encoding)
            yield line, _BYTE_ORDER_MARKS.sub("", text) if "\ufeff" in text else text
            line += text.count("\n") + (not text.endswith("\n"))
    except UnicodeError:  # UTF-16 without its byte-order mark
        raise _not_text(line, encoding) from None
    finally:
        if not file.closed:
            stream.detach()


def _not_text(line: int, encoding: str) -> InputError:
    return InputError(
        f"line {line} is not {encoding} text, or holds a NUL. Name the file's encoding, such as "
        "--encoding cp1252 or --encoding utf-16, or save it as UTF-8."
    )


def _rest_of_quote(stream: IO[str], most: int) -> str:
    lines = []
    while most > 0 and (line := stream.readline()):
        lines.append(line)
        most = 0 if line.count('"') % 2 else most - len(line)
    return "".join(lines)
