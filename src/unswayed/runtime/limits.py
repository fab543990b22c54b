"""Sizes past which input is refused at once, rather than left to exhaust memory."""

from unswayed.runtime.errors import InputError

MAX_CLASSES = 1_000
MAX_COLUMNS = 100_000
MAX_CATEGORIES = 100_000
MAX_VARIANTS = 1_000_000


def refuse_above(limit: int, count: float, what: str, remedy: str = "") -> None:
    """Raise a `ValueError` that names the count, the limit and the way out."""
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}. {remedy}".strip())
