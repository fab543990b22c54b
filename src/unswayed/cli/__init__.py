"""The command line. numba, pandas and scikit-learn load only once a command needs them."""

import os
import sys
import traceback
import warnings
from collections.abc import Sequence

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
    terminal.prepare_streams()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: terminal.note(str(message))
            command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
            code = command(*bound.args, **bound.kwargs) or Exit.OK
        sys.stdout.flush()
    except (CycloptsError, UsageError) as error:
        return _fail(Exit.USAGE, str(error))
    except KeyboardInterrupt:
        return _fail(Exit.INTERRUPTED, "Interrupted.")
    except BrokenPipeError:
        _discard_stdout()
        return Exit.PIPE_CLOSED
    except _WRONG_PATH as error:
        return _fail(Exit.INPUT, _describe(error))
    except OSError as error:
        _discard_stdout()
        return _fail(Exit.SYSTEM, _describe(error))
    except (MemoryError, ImportError) as error:
        return _fail(Exit.SYSTEM, str(error) or "There is not enough memory.")
    except RefusalError as error:
        return _fail(Exit.INPUT, str(error))
    except Exception:
        traceback.print_exc()
        return _fail(Exit.BUG, "This is a fault in unswayed. Please report the lines above.")
    return code


def _fail(code: Exit, message: str) -> Exit:
    terminal.error(message)
    return code


def _describe(error: OSError) -> str:
    return (
        f"{error.filename}: {error.strerror}." if error.filename else error.strerror or str(error)
    )


def _discard_stdout() -> None:
    """Keep Python from failing again as it flushes standard output on its way out."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
