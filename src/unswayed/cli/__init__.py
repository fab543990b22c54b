"""The command line. numba, pandas and scikit-learn load only once a command needs them."""

import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import suppress

from cyclopts import CycloptsError

from unswayed.cli import terminal
from unswayed.cli.commands import app
from unswayed.cli.exits import Exit, UsageError
from unswayed.runtime.errors import RefusalError

_WRONG_PATH = (
    FileExistsError,
    FileNotFoundError,
    IsADirectoryError,
    NotADirectoryError,
    PermissionError,
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    try:
        terminal.prepare_streams()
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: terminal.note(str(message))
            command, bound, _ = app.parse_args(
                arguments, console=terminal.console_for(), print_error=False, exit_on_error=False
            )
            code = command(*bound.args, **bound.kwargs) or Exit.OK
        sys.stdout.flush()
    except (CycloptsError, UsageError) as error:
        return _fail(Exit.USAGE, str(error))
    except KeyboardInterrupt:
        return _fail(Exit.INTERRUPTED, "Interrupted.")
    except BrokenPipeError:
        return Exit.PIPE_CLOSED
    except _WRONG_PATH as error:
        return _fail(Exit.INPUT, _describe(error))
    except OSError as error:
        return _fail(Exit.SYSTEM, _describe(error))
    except (MemoryError, ImportError) as error:
        return _fail(Exit.SYSTEM, str(error) or "There is not enough memory.")
    except RefusalError as error:
        return _fail(Exit.INPUT, str(error))
    except Exception:
        with suppress(OSError):
            traceback.print_exc()
        return _fail(Exit.BUG, "This is a fault in unswayed. Please report the lines above.")
    finally:
        terminal.release_streams()
    return code


def _fail(code: Exit, message: str) -> Exit:
    with suppress(OSError):  # the same disk may hold the log, and the code must still be right
        terminal.error(message)
    return code


def _describe(error: OSError) -> str:
    return (
        f"{error.filename}: {error.strerror}." if error.filename else error.strerror or str(error)
    )
