"""The `reproduce` command."""

from pathlib import Path

from unswayed import theory
from unswayed.cli import terminal
from unswayed.cli.exits import Exit, UsageError
from unswayed.cli.terminal import text
from unswayed.files.atomic import atomic_write
from unswayed.runtime.errors import InputError


def reproduce(
    names: tuple[str, ...], folder: Path, quick: bool, json: bool, jobs: int | None
) -> Exit:
    names = tuple(dict.fromkeys(names or theory.EXPERIMENTS))
    try:
        experiments = theory.reproduce(names, quick=quick, n_jobs=jobs or -1)
    except InputError as error:
        raise UsageError(str(error)) from None
    folder.mkdir(parents=True, exist_ok=True)
    results = []
    for place, name in enumerate(names, start=1):
        with terminal.progress(f"Running {name} ({place} of {len(names)})"):
            result = next(experiments)
            files = {folder / file_name: content for file_name, content in result.files().items()}
            for path, content in files.items():
                with atomic_write(path) as file:
                    file.write(content)
        checks = [{"claim": c.claim, "measured": c.measured, "held": c.held} for c in result.checks]
        written = list(map(str, files))
        results.append(
            {"name": result.name, "held": result.held, "checks": checks, "files": written}
        )
        if not json:
            mark = ("held    ", "green") if result.held else ("FAILED  ", "bold red")
            terminal.show(text(mark, (result.name, "bold"), f": {result.summary}"))
    held = sum(bool(result["held"]) for result in results)
    if json:
        terminal.show_json({"held": held == len(results), "results": results})
    else:
        terminal.show(
            "", text(f"{held} of {len(results)} held. Figures and tables are in {folder}.")
        )
    return Exit.OK if held == len(results) else Exit.NOT_MET
