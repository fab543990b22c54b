"""What a reader is asked for: which columns play which part, and what to do with a bad line."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import pandas as pd

from unswayed.columns import Schema
from unswayed.files.layout import Layout
from unswayed.files.tables.distrust import Distrust
from unswayed.files.tables.spelling import BLANKS, is_number, matcher, name_key, text_of
from unswayed.runtime.errors import InputError
from unswayed.runtime.limits import MAX_COLUMNS, refuse_above

_BY_POSITION = re.compile(r"last|(?:column_)?\d+")


@dataclass(frozen=True)
class Parts:
    """The positions in the file of the columns that are wanted."""

    features: dict[str, int]
    target: int | None
    id: int | None
    verbatim: frozenset[int]  # these must reach us as the file spells them, never as numbers


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows as a file format yields them, indexed by line and with numbered columns."""

    cells: pd.DataFrame
    names: list[str]  # empty text where the file names no column
    unit: str = "line"
    found: Layout = field(default_factory=Layout)  # the dialect that the file showed
    # Where the format parses numbers itself: that many rows as text, if any number is written
    # like 1.234, and otherwise None.
    doubtful_head: Callable[[int], pd.DataFrame | None] = lambda height: None


@dataclass(frozen=True, eq=False)
class Request:
    """The columns to read, and what is already known about them.

    With a `schema`, the features are its columns, and have its kinds whatever the rows hold.
    With `classes`, labels take their spelling, and with `only_classes` any other is a bad line.
    `note` is told of anything worth a second look. With `distrust`, no few lines can change how
    the others are read; it serves one reading, and afterwards holds the cap on poison radii.
    """

    layout: Layout = field(default_factory=Layout)
    target: str | None = None
    id: str | None = None
    schema: Schema | None = None
    classes: Sequence[Any] | None = None
    note: Callable[[str], None] = lambda message: None
    absent: float = 0.0  # what an entry that a LIBSVM line leaves out stands for
    index_base: int | None = None  # the LIBSVM index of the first column
    missing_words: Collection[str] = BLANKS  # in a column of text categories
    only_classes: bool = False
    distrust: Distrust | None = None

    def reject(
        self, fault: str, remedy: str = "Mend it", count: int = 1, alone: bool = True
    ) -> None:
        """Stop at bad lines, unless they are to be skipped.

        A line is not at fault `alone` if other lines could have made it a good one.
        """
        if self.distrust is not None and not alone:
            raise InputError(f"{fault}{others(count)}. {remedy}.")
        if not self.layout.skip_bad_lines:
            raise InputError(f"{fault}{others(count)}. {remedy}, or pass --skip-bad-lines.")
        self.note(f"skipped: {fault}{others(count)}.")
        if self.distrust is not None:
            self.distrust.left_out += count

    @cached_property
    def keys(self) -> set[str]:
        """The words that a header must hold."""
        names = [self.target, *(self.schema.names if self.schema else ())]
        return {name_key(text_of(name)) for name in names if name and not is_number(name)}

    def is_named_in(self, cells: list[Any]) -> bool:
        """Whether this row names all the columns asked for, and is more than a title."""
        words = {name_key(text_of(cell)) for cell in cells}
        return bool(self.keys) and self.keys <= words and len(words - {""}) > (self.schema is None)

    def could_be_header(self, cells: list[Any]) -> bool:
        """Whether this row is more than a title and names the target, judged by itself alone."""
        words = [name_key(text_of(cell)) for cell in cells]
        target = name_key(text_of(self.target or "last"))
        return any(words[1:]) and (target in words or bool(_BY_POSITION.fullmatch(target)))

    def parts(self, header: list[str]) -> Parts:
        """Find the wanted columns among the file's."""
        refuse_above(MAX_COLUMNS, len(header), "columns")
        names = _Names(header)
        target = None if self.target is None else names.require(self.target, "--target")
        carried = None if self.id is None else names.require(self.id, "--id")
        # A table for a model need not hold the columns that training dropped.
        dropped = names.listed(self.layout.drop, "--drop", lenient=self.schema is not None)
        free = [p for p in range(len(header)) if p not in (target, carried) and p not in dropped]
        if self.schema is None:
            features = {names.full[place]: place for place in free}
            verbatim = names.listed(self.layout.categorical, "--categorical")
        else:
            features = self._locate(self.schema, names, free)
            for name, place in features.items():
                if place in dropped or place == target:
                    raise InputError(f"the model needs column {name!r}, so it cannot be left out.")
            places = zip(features.values(), self.schema.categorical, strict=True)
            verbatim = {place for place, categorical in places if categorical}
            if target is not None and any(isinstance(c, str) for c in self.classes or ()):
                verbatim.add(target)
        names.require_unique([*features.values(), target, carried])
        return Parts(
            features, target, carried, frozenset(p for p in (*verbatim, carried) if p is not None)
        )

    def _locate(self, schema: Schema, names: _Names, free: list[int]) -> dict[str, int]:
        numbered = all(re.fullmatch(r"column_\d+", name) for name in schema.names)
        made_up = numbered and not set(schema.names) <= set(names.header)
        by_position = not schema.named or made_up or not any(names.header)
        if numbered and self.distrust is not None and not any(names.header):
            by_position = False  # or a row that widens a sheet would decide how they are matched
        if by_position and len(free) == len(schema.names):
            return dict(zip(schema.names, free, strict=True))
        if not schema.named:
            raise InputError(
                f"the model reads {len(schema.names)} columns by position, but there are "
                f"{len(free)}. Leave out any others with --drop."
            )
        found = {name: names.find(name) for name in schema.names}
        if absent := [name for name, place in found.items() if place is None]:
            raise InputError(f"the model needs columns that are missing: {listing(absent)}.")
        return {name: place for name, place in found.items() if place is not None}


class _Names:
    """A file's column names, found whatever their case."""

    def __init__(self, header: list[str]) -> None:
        self.header = header
        self.full = [name or f"column_{place}" for place, name in enumerate(header, start=1)]
        self._places = {name: place for place, name in enumerate(self.full)}
        self._match = matcher(self._places, name_key)

    def find(self, name: str) -> int | None:
        return self._places.get(self._match(text_of(name)))

    def require(self, name: str, option: str) -> int:
        """The column with this name or, failing that, this number or the word `last`."""
        place = self.find(name)
        if place is not None:
            return place
        if name == "last":
            return len(self.full) - 1
        if name.isdecimal() and 1 <= int(name) <= len(self.full):
            return int(name) - 1
        close = get_close_matches(name, self.full, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The columns are {listing(self.full)}."
        raise InputError(f"{option} names {name!r}, but there is no such column. {hint}")

    def listed(self, entries: Sequence[str], option: str, lenient: bool = False) -> set[int]:
        names = [
            name
            for entry in entries
            for name in (entry.split(",") if self.find(entry) is None else [entry])
            if not lenient or name.isdecimal() or name == "last" or self.find(name) is not None
        ]
        return {self.require(name, option) for name in names}

    def require_unique(self, places: list[int | None]) -> None:
        counts = Counter(self.full)
        for name in (self.full[place] for place in places if place is not None):
            if counts[name] > 1:
                raise InputError(f"{counts[name]} columns are named {name!r}: rename all but one.")


def others(count: int) -> str:
    """What follows the first of this many faults."""
    return f" ({count - 1:,} more like it)" if count > 1 else ""


def listing(values: Sequence[Any], most: int = 12) -> str:
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more


def quoted(value: Any, most: int = 60) -> str:
    """A value for a message: in quotes if it is text, and cut short if it is long."""
    return repr(value[:most] + "..." if isinstance(value, str) and len(value) > most else value)
