"""The errors that we raise on purpose. Any other `ValueError` or `TypeError` is a fault of ours."""


class RefusalError(Exception):
    """A table, threat, model or argument cannot be used, and the message says why."""


class InputError(RefusalError, ValueError):
    """The input has a value that cannot be used."""


class InputTypeError(RefusalError, TypeError):
    """The input is of a kind that cannot be used."""
