"""The `predict` command. It holds one chunk of the table at a time."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

import unswayed
from unswayed.cli import terminal
from unswayed.cli.exits import Exit
from unswayed.cli.options import Running
from unswayed.cli.session import check_paths, prove, working
from unswayed.cli.wording import outcomes, records
from unswayed.files.atomic import atomic_write
from unswayed.files.layout import Layout
from unswayed.files.tables import Request, csv_bytes, read_chunks


def predict(
    model_file: Path,
    table: Path,
    output: Path | None,
    id: str | None,
    index_base: int | None,
    time_limit: float,
    layout: Layout,
    running: Running,
) -> Exit:
    check_paths([model_file, table], [output])
    model = unswayed.load(model_file)
    request = Request(
        layout, id=id, schema=model.schema_, note=terminal.note, index_base=index_base
    )
    with ExitStack() as stack:
        with_bar = output is not None or not sys.stdout.isatty()  # rows would run through it
        bar = stack.enter_context(working(running, "Reading the table", with_bar))
        write = stack.enter_context(atomic_write(output)).write if output else terminal.show_data

        def results() -> Iterator[pd.DataFrame]:
            done = 0
            for rows in read_chunks(table, request):
                bar.stage(f"Proving rows {done + 1:,} to {done + len(rows):,}")
                found = prove(bar, model, rows.X, None, time_limit=time_limit)
                yield outcomes(found, rows, layout)
                done += len(rows)

        for data in _as_json(results()) if running.json else _as_csv(results()):
            write(data)
    return Exit.OK


def _as_csv(chunks: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    for place, chunk in enumerate(chunks):
        yield csv_bytes(chunk, header=place == 0)


def _as_json(chunks: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    for place, chunk in enumerate(chunks):
        yield (b", " if place else b'{"rows": [') + json.dumps(records(chunk))[1:-1].encode()
    yield b"]}\n"
