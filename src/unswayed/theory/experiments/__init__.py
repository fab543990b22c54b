"""One module for each experiment, with a `TITLE` and `run(trials) -> (checks, panels)`."""

from collections.abc import Iterable, Iterator
from importlib import import_module

import numpy as np

from unswayed.theory.results import Result
from unswayed.theory.sampling import Trials

EXPERIMENTS = (
    "proper-learners",
    "bagging-rate",
    "bagging-proof",
    "agnostic",
    "oracle-lower-bound",
    "sample-need",
    "attack-queries",
    "coins",
    "poisoning-lower-bound",
    "public-randomness",
    "revealed-cover",
    "cover",
    "learning-curves",
    "realizable-poisoning",
)


def reproduce(
    names: str | Iterable[str] | None = None, *, quick: bool = False, random_state: int = 0
) -> Iterator[Result]:
    """Run the named experiments, or all of `EXPERIMENTS`, and yield each result as it is ready.

    `quick` runs fewer trials against the same criteria. An unknown name is refused at once.
    """
    chosen = [names] if isinstance(names, str) else list(names or EXPERIMENTS)
    for name in chosen:
        if name not in EXPERIMENTS:
            raise ValueError(
                f"There is no experiment {name!r}. Choose from: {', '.join(EXPERIMENTS)}."
            )
    return (_run(name, Trials(np.random.default_rng(random_state), quick)) for name in chosen)


def _run(name: str, trials: Trials) -> Result:
    experiment = import_module(f"{__name__}.{name.replace('-', '_')}")
    return Result(name, experiment.TITLE, *experiment.run(trials))
