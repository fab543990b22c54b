"""Everything that is printed: results on stdout, messages and progress on stderr."""

import io
import json
import math
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from unswayed.report.words import escaped

_PIPED_WIDTH = 100


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


def console_for(stderr: bool = False) -> Console:
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def prepare_streams() -> None:
    """Make each write to standard output either whole or an error."""
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    if sys.stdout is None:
        raise OSError("Standard output is closed.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Unbuffered, Python drops what a short write leaves over. A buffer tries the rest.
        if sys.stdout is sys.__stdout__ and isinstance(sys.stdout.buffer, io.RawIOBase):
            buffer = open(sys.stdout.fileno(), "wb", closefd=False)  # noqa: SIM115
            sys.stdout = io.TextIOWrapper(buffer, sys.stdout.encoding, line_buffering=True)
        sys.stdout.reconfigure(errors="backslashreplace")


def release_streams() -> None:
    """Keep Python from failing again, with a code of its own, as it flushes on its way out."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def text(*parts: str | tuple[Any, str]) -> Text:
    """Plain parts and (value, style) parts, all escaped."""
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((escaped(value), style) for value, style in styled))


def table(headings: Iterable[str], rows: Iterable[Iterable[Any]]) -> RenderableType:
    """A light table whose first column is text and whose others are figures."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, heading in enumerate(headings):
        grid.add_column(text(heading), justify="right" if place else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(part if isinstance(part, Text) else text(part) for part in row))
    return Padding(grid, (1, 0, 1, 2), expand=False)


def facts(rows: dict[str, str]) -> RenderableType:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold")
    grid.add_column(overflow="fold")
    for name, fact in rows.items():
        grid.add_row(text(name), text(fact))
    return grid


def show(*parts: RenderableType, stderr: bool = False) -> None:
    console = console_for(stderr)
    for part in parts:
        if console.is_terminal:
            console.print(part)
        else:  # for a log or a pipe: no padding, and each sentence on one line
            console.width = _PIPED_WIDTH
            with console.capture() as captured:
                console.print(part, soft_wrap=isinstance(part, Text))
            print(*map(str.rstrip, captured.get().splitlines()), sep="\n", file=console.file)


def show_json(result: Any) -> None:
    print(json.dumps(jsonable(result), indent=2))


def jsonable(value: Any) -> Any:
    """Plain data that strict JSON can hold: infinities become "inf" and "-inf"."""
    if isinstance(value, dict):
        return {"" if key is None else key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if hasattr(value, "tolist"):
        return jsonable(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def show_data(data: bytes) -> None:
    """UTF-8 for another program, or escaped for a person who is watching."""
    if sys.stdout.isatty():
        sys.stdout.write(escaped(data.decode(), keep="\n"))
    else:
        sys.stdout.buffer.write(data)
    sys.stdout.flush()


def note(message: str) -> None:
    _message("note: ", "yellow", message)


def error(message: str) -> None:
    _message("error: ", "bold red", message)


def _message(prefix: str, style: str, message: str) -> None:
    line = text((prefix, style), " ".join(map(str.strip, message.strip().split("\n"))))
    console_for(stderr=True).print(line, soft_wrap=True)


class Bar:
    """One line of progress, reused for each stage of a command."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self.visible = not progress.disable

    def stage(self, description: str) -> None:
        for task in self._progress.task_ids:
            self._progress.remove_task(task)
        self._progress.add_task(escaped(description).replace("[", "("), total=None)

    def update(self, done: int, total: int) -> None:
        self._progress.update(self._progress.task_ids[0], completed=done, total=total)


@contextmanager
def progress(first_stage: str, wanted: bool = True) -> Iterator[Bar]:
    """A progress bar that appears only on a terminal, and leaves nothing behind."""
    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    shown = Progress(
        *columns, console=console_for(stderr=True), transient=True, redirect_stdout=False
    )
    with shown if wanted and sys.stderr.isatty() else nullcontext():
        bar = Bar(shown)
        bar.stage(first_stage)
        yield bar
