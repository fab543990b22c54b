"""One module for each experiment, with a `TITLE` and `run(trials) -> (checks, panels)`."""

from collections.abc import Iterable, Iterator
from importlib import import_module

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from unswayed.runtime.errors import InputError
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
    names: str | Iterable[str] | None = None,
    *,
    quick: bool = False,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Iterator[Result]:
    """Run the named experiments, or all of `EXPERIMENTS`, and yield each result as it is ready.

    `quick` runs fewer trials against the same criteria. `n_jobs` processes share the experiments,
    and give the same results as one. An unknown name is refused at once.
    """
    chosen = [names] if isinstance(names, str) else list(names or EXPERIMENTS)
    for name in chosen:
        if name not in EXPERIMENTS:
            raise InputError(
                f"There is no experiment {name!r}. Choose from: {', '.join(EXPERIMENTS)}."
            )

    def results() -> Iterator[Result]:
        jobs = (delayed(_run)(name, quick, random_state) for name in chosen)
        workers = min(effective_n_jobs(n_jobs), len(chosen))
        yield from Parallel(workers, return_as="generator", batch_size=1)(jobs)

    return results()


def _run(name: str, quick: bool, seed: int) -> Result:
    trials = Trials(np.random.default_rng(seed), quick)
    experiment = import_module(f"{__name__}.{name.replace('-', '_')}")
    return Result(name, experiment.TITLE, *experiment.run(trials))
