"""The groups of options that several commands share."""

import math
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter, validators

from unswayed.cli.exits import UsageError
from unswayed.files.layout import Layout

Learner = Literal["forest", "agnostic", "tree", "linear", "margin", "partition", "gibbs"]
Kind = Literal["insertion", "deletion", "replacement", "flip", "trigger"]
STANDARD_OUTPUT = Path("/dev/stdout")
Jobs = Annotated[int | None, Parameter(validator=validators.Number(gte=1))]
TablePath = Annotated[Path, Parameter(allow_leading_hyphen=True)]


@dataclass(frozen=True)
class Amount:
    """A number, or a percentage of something that is known only once a table has been read."""

    number: Fraction
    percent: bool

    @classmethod
    def parse(cls, text: str, option: str, examples: str) -> Amount:
        try:
            number = Fraction(repr(float(text.strip().removesuffix("%"))))
        except ValueError:
            number = Fraction(-1)
        if number < 0:
            raise UsageError(f"{option} takes {examples}, not {text!r}.")
        return cls(number, text.strip().endswith("%"))


@dataclass(frozen=True, kw_only=True)
class Attacker:
    """
    Parameters
    ----------
    epsilon
        How far every numeric column may move: in its own units (0.5), or as a share of its
        range (5%). Against poison, fit takes ranges only from --reference.
    threat
        A TOML file that says how each column may change.
    poison
        Training rows that may be inserted or deleted: a number (25) or, except in fit, a
        share of them (1%).
    """

    epsilon: Annotated[str | None, Parameter(allow_leading_hyphen=True, metavar="R")] = None
    threat: Path | None = None
    poison: Annotated[str | None, Parameter(allow_leading_hyphen=True, metavar="ROWS")] = None

    def __post_init__(self) -> None:
        if self.epsilon is not None and self.threat is not None:
            raise UsageError("Pass --epsilon or --threat, not both: a threat file has a radius.")
        self.radius()
        self.budget(0)

    @property
    def evades(self) -> bool:
        return self.epsilon is not None or self.threat is not None

    @property
    def budget_is_share(self) -> bool:
        return self.poison is not None and self.poison.strip().endswith("%")

    def require_some(self) -> None:
        if not self.evades and self.poison is None:
            raise UsageError(
                "Say what the attacker can do: --epsilon 5%, --threat FILE.toml or --poison 25."
            )

    def radius(self) -> float | str:
        """`--epsilon` as a threat file would say it."""
        amount = Amount.parse(self.epsilon or "0", "--epsilon", "a distance such as 0.5 or 5%")
        return f"{float(amount.number)}%" if amount.percent else float(amount.number)

    def budget(self, training_rows: int | None) -> int:
        """`--poison` in rows; a percentage is rounded up."""
        examples = "a whole number of rows or a percentage, such as 25 or 1%"
        amount = Amount.parse(self.poison or "0", "--poison", examples)
        if not amount.percent:
            if amount.number.denominator > 1:
                raise UsageError(f"--poison takes {examples}, not {self.poison!r}.")
            return int(amount.number)
        if training_rows is None:
            raise UsageError("--poison needs a number of rows here: there is no training table.")
        return math.ceil(amount.number * training_rows / 100)


@dataclass(frozen=True, kw_only=True)
class Training:
    """
    Parameters
    ----------
    learner
        What to train. By default forest; with --poison, partition, or margin if there is a
        --reference.
    reference
        Trusted rows, kept apart from the training table, for the learners that resist poison.
        They need no labels.
    seed
        Fixes every random choice.
    """

    learner: Learner | None = None
    reference: TablePath | None = None
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))] = 0


@dataclass(frozen=True, kw_only=True)
class Running:
    """
    Parameters
    ----------
    json
        Print the result as JSON.
    jobs
        Threads to use. By default, one for each core.
    scheduler
        The address of a Dask scheduler to run on, such as tcp://host:8786.
    """

    json: bool = False
    jobs: Jobs = None
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None


def _share(_: Any, tokens: Any) -> float:
    examples = "a share such as 0.9 or 90%"
    amount = Amount.parse(tokens[0].value, "--min-accuracy", examples)
    share = amount.number / 100 if amount.percent else amount.number
    if share > 1:
        raise UsageError(f"--min-accuracy takes {examples}, not {tokens[0].value!r}.")
    return float(share)


def _output(_: Any, tokens: Any) -> Path:
    return STANDARD_OUTPUT if tokens[0].value == "-" else Path(tokens[0].value)


def _flat(title: str, place: int) -> Parameter:
    return Parameter(name="*", group=Group(title, sort_key=place))


OutputPath = Annotated[Path, Parameter(converter=_output, allow_leading_hyphen=True)]
MinAccuracy = Annotated[
    float | None,
    Parameter(converter=_share, help="Exit with code 1 if the proven accuracy is below this."),
]
TimeLimit = Annotated[
    float,
    Parameter(
        validator=validators.Number(gte=0),
        help="Seconds of search for each row, after which its verdict is unknown.",
    ),
]
Classes = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
AttackerOptions = Annotated[Attacker, _flat("The attacker", 1)]
TrainingOptions = Annotated[Training, _flat("Training", 2)]
LayoutOptions = Annotated[Layout, _flat("Reading tables", 3)]
RunningOptions = Annotated[Running, _flat("Running", 4)]
