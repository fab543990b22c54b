"""What the text of one cell means."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import date, time
from decimal import Decimal
from statistics import mode
from typing import Any, Literal

from unswayed.columns import canonical
from unswayed.files.layout import Mark

BLANKS = ("", "?")
# These are missing numbers, but ordinary words among categories and labels.
MISSING_NUMBERS = frozenset(
    spelling
    for word in (*BLANKS, "NA", "N/A", "#N/A", "<NA>", "NaN", "Null", "None", "-", ".")
    for spelling in (word, word.lower(), word.upper())
)
FAILED_FORMULAS = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!")
LAST_EXACT = 2**53  # from here on, float64 skips whole numbers
TRUTHS = {"true": True, "false": False}

# A spreadsheet runs text that starts like this. An apostrophe in front keeps it text.
FORMULA = re.compile(r"'*\s*(?:[=@\uff1d\uff20]|[-+\uff0b\uff0d].)", re.DOTALL)

_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_TO_PYTHON = {mark: str.maketrans(mark, ".", f"{group} '\u2019") for mark, group in (".,", ",.")}
_TO_ASCII = str.maketrans("\u2212\u00a0\u202f\u2009", "-   ")
_QUANTITY = re.compile(r"[-+(]?[$€£¥₹]? ?-?(\d(?:[\d., ]*\d)?)[-)]? ?[^\d\s]{0,5}")
_SIGNS, _CURRENCIES = "[$€£¥₹]", "(?:USD|EUR|GBP|CHF|JPY|INR|CAD|AUD)"
_MONEY = re.compile(f"{_SIGNS}|{_CURRENCIES}")
_AMOUNT = re.compile(
    rf"([-+\u2212]?)(?P<before>[A-Z]{{0,2}}{_SIGNS}|{_CURRENCIES}(?=\s))\s?(.+)"
    rf"|(.+?)\s?(?P<after>{_SIGNS}|(?<=\s){_CURRENCIES})"
)
_LONGEST_NORMALISED = 10_000  # the time to sort a run of accents grows with its square
_CODE = re.compile(r"0\d")
_WHOLE = re.compile(r"(-?\d+)\.0+")


def text_of(value: Any) -> str:
    """A cell as text, without padding, a formula guard or the accidents of its file format."""
    if not isinstance(value, str):
        if isinstance(value, date | time):
            return value.isoformat().replace("T", " ").removesuffix(" 00:00:00")
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)
    text = _normalised("NFC", value.strip())
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def _normalised(form: Literal["NFC", "NFKC"], text: str) -> str:
    return unicodedata.normalize(form, text) if len(text) <= _LONGEST_NORMALISED else text


def number_in(text: str, mark: str = ".") -> float | None:
    """The correctly rounded number that the text spells with this decimal mark, if it does."""
    if text[:1].isalpha():
        return None
    if not text.isascii():
        text = text.translate(_TO_ASCII)
    return float(text.translate(_TO_PYTHON[mark])) if _NUMBERS[mark].fullmatch(text) else None


def integer_in(text: str, mark: str) -> int | None:
    """The exact value of a number that is written as a whole one."""
    digits = text.translate(_TO_ASCII).translate(_TO_PYTHON[mark])
    whole = re.fullmatch(r"([-+]?\d+)(?:\.0*)?", digits)
    return int(Decimal(whole[1])) if whole else None


def is_number(text: str) -> bool:
    return number_in(text, ".") is not None or number_in(text, ",") is not None


def is_quantity(text: str) -> bool:
    """Whether the text is a number with something attached: `12 kg`, `$5`, `(3.50)`."""
    quantity = _QUANTITY.fullmatch(text)
    return quantity is not None and is_number(quantity[1])


def amount_in(text: str) -> tuple[str | None, str]:
    """The currency and the figure of `-$5` or `5,50 EUR`. Other text has no currency."""
    if amount := _MONEY.search(text) and _AMOUNT.fullmatch(text):
        figure = amount[4] or amount[1] + amount[3]
        if is_number(figure):
            return amount["before"] or amount["after"], figure
    return None, text


def without_currency(texts: list[str]) -> list[str]:
    """A column's cells with `$5` as `5`. Amounts in any but its usual currency stay words."""
    if not _MONEY.search("".join(texts)):
        return texts
    amounts = list(map(amount_in, texts))
    usual = mode([currency for currency, _ in amounts if currency] or [None])
    pairs = zip(amounts, texts, strict=True)
    return [figure if currency == usual else text for (currency, figure), text in pairs]


def is_code(text: str) -> bool:
    """Whether a label would lose something as a number: `007`, `$5`."""
    return bool(_CODE.match(text) or amount_in(text)[0])


def decimal_mark(texts: Iterable[str]) -> tuple[Mark | None, str | None]:
    """The mark that most of these cells prove, and a cell such as 1,234 that could have either."""
    lead, doubtful = 0, None
    for text in texts:
        if "." in text or "," in text:
            by_point, by_comma = number_in(text, "."), number_in(text, ",")
            lead += (by_comma is None) - (by_point is None)
            if by_point is not None and by_comma is not None:
                doubtful = doubtful or text
    return "." if lead > 0 else "," if lead < 0 else None, doubtful


def proves_mark(cell: Any, mark: str) -> bool:
    """Whether the cell is a number with this decimal mark, and with no other."""
    if not isinstance(cell, str) or ("." not in cell and "," not in cell):
        return False
    return decimal_mark([amount_in(text_of(cell))[1]])[0] == mark


def category_of(text: str) -> str:
    """One spelling for what spreadsheets rewrite: 12.0 is 12, and TRUE is True."""
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else str(TRUTHS.get(text.lower(), text))


def name_key(text: str) -> str:
    """What all spellings of a column's name share. LightGBM writes spaces as underscores."""
    return text.casefold().replace(" ", "_")


def label_key(text: str) -> str | float:
    """What all spellings of a label share: `Spam.` is `spam`, and `+1.0` is `1` and `true`."""
    key = _normalised("NFKC", text).casefold()
    number = TRUTHS.get(key, number_in(key))
    return key.removesuffix(".") if number is None else float(number)


def matcher(known: Iterable[Any], key: Callable[[str], Any]) -> Callable[[str], Any]:
    """A function from text to the known value that it spells, or to None.

    An exact spelling wins. Otherwise the text matches the only value that shares its key.
    """
    exact: dict[str, Any] = {}
    alike: dict[Any, Any] = {}
    for value in map(canonical, known):
        text = text_of(value)
        if text not in exact or text == value:
            exact[text] = value
        alike[key(text)] = None if key(text) in alike else value
    return lambda text: exact[text] if text in exact else alike.get(key(text))


def category_matcher(known: Iterable[Any]) -> Callable[[str], Any]:
    """Like `matcher`, and strict with text, where `007` and `7` may be different categories."""
    known = list(known)
    return matcher(known, category_of if any(isinstance(v, str) for v in known) else label_key)
