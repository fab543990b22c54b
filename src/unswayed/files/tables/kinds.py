"""Deciding what a column holds, and converting its cells. Each distinct cell is read once."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import Column
from unswayed.columns.values import factorize
from unswayed.files.layout import Mark
from unswayed.files.tables import spelling
from unswayed.files.tables.request import Block, Request, listing, others, quoted
from unswayed.files.tables.spelling import BLANKS, LAST_EXACT, MISSING_NUMBERS, TRUTHS
from unswayed.runtime.arrays import Array, Bools, Floats, Ints
from unswayed.runtime.errors import InputError

_FEW_VALUES = 12  # "36 months" and "60 months" are categories; many such values are measurements


@dataclass(frozen=True, eq=False)
class Cells:
    """One column of a block. Its methods mark in `bad` the rows that are to be skipped."""

    block: Block
    place: int
    request: Request
    bad: Bools

    def feature(self, known: Column | None, categorical: bool) -> Any:
        """Numbers, Booleans or categories: as the schema says, or else as most cells show."""
        if known is not None and known.categories is not None:
            return self._categories(known.categories)
        if known is not None:
            return self._numbers()
        if categorical or self._column.dtype == "category" or not self._is_numeric(MISSING_NUMBERS):
            return self._categories(())
        return self._numbers(or_categorical=True)

    def labels(self, categorical: bool) -> Array:
        """The model's own classes if it has any, and otherwise numbers, Booleans or text."""
        codes, texts = self._codes, self._texts
        classes = self.request.classes
        match = spelling.matcher(classes or (), spelling.label_key)
        blank = np.array([text in BLANKS and match(text) is None for text in texts])[codes]
        self._reject(blank, f"has no label in column {self._name!r}", "Label it")
        if classes is not None:
            return self._known_labels([match(text) for text in texts], classes)
        if not categorical and self._is_numeric(BLANKS, codes=True):
            return self._numeric_labels()
        if not categorical or self.request.distrust is not None:  # `movers` may use any spelling
            self._require_one_spelling(categorical)
        return np.array([spelling.category_of(text) for text in texts], object)[codes]

    def verbatim(self) -> Array:
        return np.array(self._texts, object)[self._codes]

    def is_empty(self) -> bool:
        if (distrust := self.request.distrust) is None:
            return not any(self._texts)
        # `NA` is blank, or the count would depend on whether the column came as text.
        filled = int(self._counts @ np.array([t not in MISSING_NUMBERS for t in self._texts]))
        # Beside named columns, one without a name must fill most rows. That raises the cap.
        blank = len(self._codes) - filled if any(self.block.names) else 0
        question, remedy = f"whether there is a {self._name}", "Name it, or pass it to --drop"
        if distrust.prefers(blank - filled, question, remedy) and filled:
            raise InputError(f"{self._name} has no name, and is mostly empty. {remedy}.")
        return not filled

    def is_doubtful(self) -> bool:
        """Whether a cell that came as text is a number with either decimal mark, as 1.234 is."""
        return self._column.dtype.kind not in "fiub" and self._marks[1] is not None

    @cached_property
    def _column(self) -> pd.Series:
        return self.block.cells[self.place]

    @cached_property
    def _name(self) -> str:
        return self.block.names[self.place] or f"column_{self.place + 1}"

    @cached_property
    def _factors(self) -> tuple[Ints, list[Any]]:
        try:
            codes, values = factorize(self._column)
        except TypeError:
            raise InputError(f"column {self._name!r} holds lists: pass it to --drop.") from None
        return codes, [*values[:-1], ""]  # the code of a missing cell is -1

    @property
    def _codes(self) -> Ints:
        return self._factors[0]

    @cached_property
    def _texts(self) -> list[str]:
        return [spelling.text_of(value) for value in self._factors[1]]

    @cached_property
    def _figures(self) -> list[str]:
        return spelling.without_currency(self._texts)

    @cached_property
    def _counts(self) -> Ints:
        return np.bincount(self._codes % len(self._texts), minlength=len(self._texts))

    def _where(self, rows: Bools) -> str:
        return f"{self.block.unit} {self._column.index[rows.argmax()]}"

    def _reject(self, rows: Bools, fault: str, remedy: str, alone: bool = True) -> None:
        if alone or self.request.distrust is None:
            rows = rows & ~self.bad
        if rows.any():
            self.request.reject(f"{self._where(rows)} {fault}", remedy, int(rows.sum()), alone)
            self.bad[rows] = True

    def _is_numeric(self, missing: Container[str], codes: bool = False) -> bool:
        """Whether numbers are at least half of the filled cells, and with `codes` none is `007`.

        Any word in such a column is then an error, so one row cannot silently retype it.
        """
        if self._column.dtype.kind in "fiub":
            lead, numeric = int(self._column.count()), True
        else:
            lead, numeric = self._count_numbers(missing, codes)
        if (distrust := self.request.distrust) is not None:
            question = f"the kind of column {self._name!r}"
            remedy = f"Mend those cells, or pass --categorical {self._name!r}"
            if distrust.prefers(lead, question, remedy) != numeric:
                raise InputError(
                    f"{question} is in doubt: it mixes numbers with codes or units. {remedy}."
                )
        return numeric

    def _count_numbers(self, missing: Container[str], codes: bool) -> tuple[int, bool]:
        """The lead of plain numbers over words, and whether the column is numeric."""
        lead = quantities = distinct = 0
        coded = False
        for text, count in zip(self._texts, self._counts.tolist(), strict=True):
            if text in missing:
                continue
            distinct += 1
            if codes and spelling.is_code(text):
                lead, coded = lead - count, True
            elif text.lower() in TRUTHS or spelling.is_number(spelling.amount_in(text)[1]):
                lead += count
            elif text not in spelling.FAILED_FORMULAS:
                lead -= count
                quantities += count * spelling.is_quantity(text)
        return lead, not coded and lead + 2 * quantities * (distinct > _FEW_VALUES) >= 0

    def _numbers(self, or_categorical: bool = False) -> Any:
        column = self._column
        if column.dtype.kind == "b":
            return column.array
        plain = isinstance(column.dtype, np.dtype)
        if column.dtype.kind in "iu" and not plain and (column.abs() >= LAST_EXACT).any():
            return column.array
        if column.dtype.kind in "fiu":
            floats = f"f{column.dtype.itemsize if column.dtype.kind == 'f' else 8}"  # as in U(x)
            numbers = column.to_numpy() if plain else column.to_numpy(floats, na_value=np.nan)
        else:
            numbers = self._parse(or_categorical)[self._codes]
            words = {text.lower() for text in set(self._texts) - MISSING_NUMBERS}
            if words and words <= set(TRUTHS):
                return pd.array(numbers, "boolean")
            if (whole := self._huge_integers(numbers)) is not None:
                return whole
        fault = f"holds infinity in column {self._name!r}"
        self._reject(np.isinf(numbers), fault, "Write a number or leave the cell empty")
        return numbers

    def _huge_integers(self, numbers: Floats) -> Array | None:
        """The cells as Python's integers, if all are whole and float64 may have rounded some.

        Among other numbers, only the integers that float64 does round are kept as such. A column
        of mostly fractions is one of floats, unless its rows are for a model to be proven on.
        """
        if not LAST_EXACT <= np.fmax.reduce(np.abs(numbers), initial=0) < np.inf:
            return None
        used = np.unique(self._codes[~np.isnan(numbers)])
        exact = np.full(len(self._texts), None)
        exact[used] = [spelling.integer_in(self._figures[n], self._mark_of(n)) for n in used]
        if None not in exact[used]:
            return exact[self._codes]
        whole, floats = exact[self._codes], numbers.astype(object)
        if self.request.schema is None and 2 * pd.notna(whole).sum() < pd.notna(numbers).sum():
            return None
        rounded = pd.notna(whole) & (whole != floats)
        return np.where(rounded, whole, floats) if rounded.any() else None

    def _parse(self, or_categorical: bool) -> Floats:
        """The number in each distinct cell."""
        numbers, stray = np.full(len(self._texts), np.nan), np.zeros(len(self._texts), bool)
        for index, text in enumerate(self._figures):
            number = spelling.number_in(text, self._mark_of(index))
            number = TRUTHS.get(text.lower()) if number is None else number
            if number is not None:
                numbers[index] = number
            else:
                stray[index] = text not in MISSING_NUMBERS
        self._reject_words(stray, or_categorical)
        return numbers

    def _reject_words(self, stray: Bools, or_categorical: bool) -> None:
        # Another currency or decimal mark is wrong only beside the one that most rows have.
        figures = stray.copy()
        figures[stray] = [
            spelling.is_number(spelling.amount_in(self._texts[index])[1])
            for index in np.flatnonzero(stray)
        ]
        option = f", pass --categorical {self._name!r}" if or_categorical else ""
        if self.request.distrust is not None and figures.any():
            remedy = "Mend the cell, or name the decimal mark with --decimal"
            self._reject_cells(figures[self._codes], "in the numeric column", remedy, alone=False)
        rows = stray[self._codes] & ~self.bad
        self._reject_cells(rows, "in the numeric column", f"Mend the cell{option}")

    def _reject_cells(self, rows: Bools, place: str, remedy: str, alone: bool = True) -> None:
        if rows.any():
            word = quoted(self._texts[self._codes[rows.argmax()]])
            self._reject(rows, f"holds {word} {place} {self._name!r}", remedy, alone)

    @cached_property
    def _marks(self) -> tuple[Mark | None, str | None]:
        cells = zip(self._factors[1], self._figures, strict=True)
        return spelling.decimal_mark(text for raw, text in cells if isinstance(raw, str))

    @cached_property
    def _mark(self) -> Mark:
        if stated := self.request.layout.decimal or self.block.found.decimal:
            return stated
        mark, doubtful = self._marks
        if mark is None and doubtful:
            rows = np.array([text == doubtful for text in self._figures])[self._codes]
            raise InputError(
                f"{self._where(rows)} holds {doubtful!r} in column {self._name!r}, which could be "
                "a fraction or thousands. Name the decimal mark: --decimal . or --decimal ,"
            )
        return "." if mark is None or self.request.distrust else mark  # then all columns share one

    def _mark_of(self, index: int) -> Mark:
        """A distinct cell's decimal mark. One that came as a number was spelled with a point."""
        return self._mark if isinstance(self._factors[1][index], str) else "."

    def _categories(self, known: Sequence[Any]) -> pd.Categorical:
        match = spelling.category_matcher(known)
        textual = not known or any(isinstance(value, str) for value in known)

        def read(text: str) -> Any:
            if known and (value := match(text)) is not None:
                return value
            if text in (self.request.missing_words if textual else MISSING_NUMBERS):
                return None
            number = None if textual else spelling.number_in(text)
            return spelling.category_of(text) if number is None else number

        if self.request.distrust is not None:
            # Later tables would match such a category with `=1`, and so be read otherwise.
            guarded = np.array([spelling.text_of(text) != text for text in self._texts])
            self._reject_cells(
                guarded[self._codes], "behind an apostrophe in column", "Take that off"
            )
        codes, values = factorize(np.array([read(text) for text in self._texts], object))
        if known:
            seen = set(known)
            unseen = np.array([*(value not in seen for value in values[:-1]), False])[codes][
                self._codes
            ]
            if unseen.any():  # often a date or a code that is spelled another way
                word = quoted(self._texts[self._codes[unseen.argmax()]])
                self.request.note(
                    f"{self._where(unseen)} holds {word} in column {self._name!r}, a category "
                    f"that training never saw{others(int(unseen.sum()))}."
                )
        return pd.Categorical.from_codes(codes[self._codes], pd.Index(values[:-1], object))

    def _numeric_labels(self) -> Array:
        words = np.array([text in MISSING_NUMBERS for text in self._texts])
        self._reject_words(words, or_categorical=True)
        numbers = self._numbers(or_categorical=True)
        if numbers.dtype.kind == "b":
            return numbers.to_numpy(bool, na_value=False)
        if self.request.distrust is not None:  # one number would turn all of them into 0 and 1
            truths = np.array([text.lower() in TRUTHS for text in self._texts])[self._codes]
            self._reject_cells(truths, "among the numbers of column", "Use one kind", alone=False)
        numbers = np.where(self.bad, 0, np.asarray(numbers, np.float64))
        if (fractions := (numbers % 1 != 0) | (np.abs(numbers) >= LAST_EXACT)).any():
            raise InputError(
                f"{self._where(fractions)} holds {numbers[fractions][0]} in column {self._name!r}, "
                f"which is not a class. If it is meant as one, pass --categorical {self._name!r}."
            )
        return numbers.astype(np.int64)

    def _require_one_spelling(self, categorical: bool) -> None:
        first: dict[Any, str] = {}
        for index in np.argsort(-self._counts, kind="stable"):
            text = spelling.category_of(self._texts[index])
            usual = first.setdefault(spelling.label_key(text), text)
            if usual != text:
                option = "--classes" if categorical else f"--categorical {self._name!r}"
                raise InputError(
                    f"{self._where(self._codes == index)} spells the label {quoted(usual)} as "
                    f"{quoted(text)}. Mend it, or pass {option} if they differ."
                )

    def _known_labels(self, matched: list[Any], classes: Sequence[Any]) -> Array:
        unknown = np.array([label is None for label in matched])[self._codes] & ~self.bad
        if self.request.only_classes:
            place = f"and not one of {listing(classes)} in column"
            self._reject_cells(unknown, place, "Mend it")
        elif unknown.any():
            fault = (
                f"{self._where(unknown)} has the label "
                f"{quoted(self._texts[self._codes[unknown.argmax()]])}, "
                f"but the classes are {listing(classes)}"
            )
            spellings = {spelling.label_key(text) for text in self._texts if text not in BLANKS}
            if len(spellings) == len(classes) or np.array_equal(unknown, ~self.bad):  # renamed
                raise InputError(f"{fault}. Check --target or, for a booster, pass --classes.")
            self.request.note(f"{fault}. Rows with such a label count as wrong.")
        textual = any(isinstance(label, str) for label in classes)

        def foreign(text: str) -> Any:
            """Among numbers, any other number will do for a word that the model never gives."""
            if self.request.only_classes:
                return classes[0]  # its row is left out
            return text if textual else int(text) if text.isdecimal() else min(classes) - 1

        labels = [
            foreign(text) if label is None else label
            for label, text in zip(matched, self._texts, strict=True)
        ]
        labels[-1] = classes[0]  # stands for missing cells, whose rows are left out
        return np.array(labels, object if textual else None)[self._codes]
