"""Values and threats in words, for a page, a plot or a terminal."""

import unicodedata
from collections.abc import Mapping
from typing import Any

_INVISIBLE = ("Cc", "Cf", "Cs", "Zl", "Zp")


def escaped(value: Any, keep: str = "") -> str:
    """Text with its control characters spelled out, so that it cannot hide or move other text."""
    return "".join(
        ascii(letter)[1:-1]
        if unicodedata.category(letter) in _INVISIBLE and letter not in keep
        else letter
        for letter in str(value)
    )


def cell(value: Any, digits: int = 12) -> str:
    """A table's value in short."""
    if isinstance(value, float):
        rounded = f"{value:.{digits}g}"  # which past 15 digits shows 0.3 as 0.29999999999999999
        return rounded if digits <= 15 else min(rounded, repr(float(value)), key=len)
    return "missing" if value is None else str(value)


def change(before: Any, after: Any) -> tuple[str, str]:
    """A cell before and after an attack. The new value is exact, as a rounded one may not work."""
    exact = repr(after).removesuffix(".0") if isinstance(after, float) else cell(after)
    return told_apart(before, after, 6)[0], exact


def told_apart(before: Any, after: Any, least: int = 5) -> tuple[str, str]:
    """Two values, with as few digits as show that they differ."""
    digits = next((n for n in range(least, 17) if cell(before, n) != cell(after, n)), 17)
    return cell(before, digits), cell(after, digits)


def multiple(factor: float) -> str:
    """A multiple of the threat to three digits, on the right side of 1."""
    if (rounded := cell(float(factor), 3)) != "1" or factor == 1:
        return rounded
    return "just under 1" if factor < 1 else "just over 1"


def count(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}" + ("" if number == 1 else "es" if noun[-1] == "s" else "s")


def percent(share: float) -> str:
    """To one decimal, but never rounded to all or to none."""
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}"


def movement(rule: Any) -> str:
    """One of a `Box`'s rules."""
    if isinstance(rule, Mapping):
        return ", ".join(
            f"{cell(old)} to {' or '.join(map(cell, new))}" for old, new in rule.items()
        )
    if isinstance(rule, tuple):
        low, high = (cell(end, 17) for end in rule)  # the number printed is the number used
        return f"{low} to {'+' * bool(rule[1])}{high}".replace("inf", "∞")
    if rule in ("any", float("inf")):
        return "any value"
    return f"±{cell(rule, 17)}" if rule else "fixed"
