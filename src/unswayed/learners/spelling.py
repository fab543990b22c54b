"""Texts that spell numbers. One word in a column makes a reader turn all its numbers into these."""

import re
from dataclasses import dataclass
from typing import Any

from unswayed.columns import Column, canonical

_FLAGS = {"true": True, "false": False}
_WHOLE = re.compile(r"[+-]?\d{1,100}", re.ASCII)
_DECIMAL = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
# What readers take for numbers once they are told the decimal mark and the thousands mark.
_LOCAL = re.compile(
    r"[+-]?(?=[.,]?\d)(\d{1,3}([.,' _\xa0\u202f]\d{3})+|\d*)([.,]\d+)?([eE][+-]?\d+)?"
)


def as_number(value: Any) -> Any:
    """The number or Boolean that a text spells in the usual way; any other value as it is."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    if _WHOLE.fullmatch(text):
        return int(text)
    return canonical(float(text)) if _DECIMAL.fullmatch(text) else _FLAGS.get(text.lower(), value)


def is_word(value: Any) -> bool:
    """Whether a cell is text that no reader takes for a number or a Boolean."""
    return isinstance(as_number(value), str) and not _LOCAL.fullmatch(value.strip())


@dataclass(frozen=True)
class RespeltColumn(Column):
    """A categorical column in which "1" is 1, so that it is the same however it was read."""

    def code(self, value: Any) -> float:
        return super().code(as_number(value))
