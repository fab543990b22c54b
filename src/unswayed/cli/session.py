"""What commands share while they work: checked paths, workers, threats and certificates."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from time import monotonic
from typing import Any

import joblib
import numpy as np
import pandas as pd

from unswayed.certificates import Certificates, certify
from unswayed.cli import terminal
from unswayed.cli.exits import Exit, UsageError
from unswayed.cli.options import STANDARD_OUTPUT, Attacker, Running
from unswayed.columns import Schema
from unswayed.files.atomic import check_writable, is_stream
from unswayed.files.threats import build_threat, read_threat
from unswayed.runtime.errors import InputError
from unswayed.threats import Box

_CONNECT_SECONDS = 10


def check_paths(
    inputs: Iterable[Path | None], outputs: Sequence[Path | None], prints: bool = False
) -> None:
    """Fail before any work if an output cannot be written, or would replace another file in use.

    A command that `prints` its result needs standard output for that.
    """
    if outputs.count(STANDARD_OUTPUT) + prints > 1:
        raise UsageError("Only one result can go to standard output: name a file.")
    used = [path for path in inputs if path is not None]
    if used.count(Path("-")) > 1:
        raise UsageError("Only one table can come from standard input.")
    for output in outputs:
        if output is not None and not is_stream(output):
            target = check_writable(output)
            for path in used:
                both = path.exists() and target.exists()
                if target.samefile(path) if both else str(target) == os.path.realpath(path):
                    raise UsageError(
                        f"Writing {output} would overwrite {path}: choose another name."
                    )
            used.append(output)


@contextmanager
def working(running: Running, first_stage: str, with_bar: bool = True) -> Iterator[terminal.Bar]:
    """Show progress, and send the library's parallel work to threads or to a cluster."""
    with ExitStack() as stack:
        if running.scheduler is not None:
            stack.enter_context(_connect(running.scheduler))
        backend = "threading" if running.scheduler is None else "dask"
        stack.enter_context(joblib.parallel_config(backend, n_jobs=running.jobs or -1))
        yield stack.enter_context(terminal.progress(first_stage, with_bar))


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ImportError('--scheduler needs Dask: pip install ".[dask]" in your clone.') from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS)
    except ValueError as error:
        raise UsageError(
            f"--scheduler takes an address such as tcp://host:8786 ({error})."
        ) from None
    except OSError:
        raise OSError(f"No Dask scheduler answers at {address}.") from None


def threat_of(attacker: Attacker, X: pd.DataFrame, schema: Schema, classes: Sequence[Any]) -> Box:
    """The threat in absolute numbers. Percentages are of the ranges in X."""
    if attacker.threat is not None:
        return read_threat(attacker.threat, X, schema, classes, terminal.note)
    if attacker.epsilon is not None and schema.categorical.all():
        raise InputError("--epsilon moves numeric columns, but there are none: use --threat.")
    return build_threat({"radius": attacker.radius()}, X, schema, classes, terminal.note)


def prove(bar: terminal.Bar, model: Any, X: pd.DataFrame, y: Any, **options: Any) -> Certificates:
    """`certify`, in batches of about a second if someone is watching the bar."""
    if not bar.visible:
        return certify(model, X, y, **options)
    parts, done, size = [], 0, 64
    while done < len(X):
        bar.update(done, len(X))
        rows, start = slice(done, done + size), monotonic()
        parts.append(certify(model, X.iloc[rows], None if y is None else y.iloc[rows], **options))
        done += size
        size *= 4 if monotonic() - start < 0.5 else 1
    fields = ("prediction", "verdict", "poison_radius", "changed")
    joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in fields}
    witness = pd.concat([part.witness for part in parts])
    return Certificates(witness=witness, columns=parts[0].columns, **joined)


def judge(proven_accuracy: float, min_accuracy: float | None) -> Exit:
    if min_accuracy is None or proven_accuracy >= min_accuracy:
        return Exit.OK
    terminal.error(f"The proven accuracy, {proven_accuracy:.2%}, is below {min_accuracy:.2%}.")
    return Exit.NOT_MET
