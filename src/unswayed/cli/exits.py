"""How a command ends."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    NOT_MET = 1  # it ran, and the answer is no
    USAGE = 2
    INPUT = 3
    SYSTEM = 4
    BUG = 70
    INTERRUPTED = 130
    PIPE_CLOSED = 141


class UsageError(Exception):
    """Options that are wrong whatever the files hold."""
