"""What an experiment finds: checks of stated claims, and the curves behind them."""

from dataclasses import dataclass
from io import BytesIO

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from matplotlib.figure import Figure

lazy from unswayed.theory.figures import draw


@dataclass(frozen=True)
class Check:
    """A claim with the criterion that decides it, what was measured, and the outcome."""

    claim: str
    measured: str
    held: bool

    def __str__(self) -> str:
        return f"{'Held' if self.held else 'NOT held'}: {self.claim}. Found {self.measured}."


@dataclass(frozen=True, eq=False)
class Curve:
    """Points, with 95% intervals if they were sampled. A `guide` is a bound or a formula."""

    label: str
    x: ArrayLike
    y: ArrayLike
    interval: tuple[ArrayLike, ArrayLike] | None = None
    guide: bool = False

    def to_frame(self) -> pd.DataFrame:
        low, high = self.interval or (np.nan, np.nan)
        columns = {"curve": self.label, "x": self.x, "y": self.y, "y_low": low, "y_high": high}
        return pd.DataFrame(columns)


@dataclass(frozen=True, eq=False)
class Panel:
    """One chart. `log` names the axes that are logarithmic."""

    title: str
    x_label: str
    y_label: str
    curves: list[Curve]
    log: str = "xy"


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """One experiment's outcome. The table holds exactly the points that the figure shows."""

    name: str
    title: str
    checks: list[Check]
    panels: list[Panel]

    @property
    def held(self) -> bool:
        """Whether every check held."""
        return all(check.held for check in self.checks)

    @property
    def summary(self) -> str:
        """One line: the title, and any check that failed."""
        passed = sum(check.held for check in self.checks)
        failures = [str(check) for check in self.checks if not check.held]
        return " ".join([f"{self.title} ({passed} of {len(self.checks)} checks held).", *failures])

    def table(self) -> pd.DataFrame:
        """One row for each point of each curve."""
        frames = [
            curve.to_frame().assign(panel=panel.title, x_is=panel.x_label, y_is=panel.y_label)
            for panel in self.panels
            for curve in panel.curves
        ]
        order = ["panel", "curve", "x_is", "x", "y_is", "y", "y_low", "y_high"]
        return pd.concat(frames, ignore_index=True)[order]

    def figure(self) -> Figure:
        """A new matplotlib figure, which pyplot does not track."""
        return draw(self)

    def files(self) -> dict[str, bytes]:
        """The figure, the table and the checks, by file name."""
        picture = BytesIO()
        self.figure().savefig(picture, format="png")
        table = self.table().to_csv(index=False, float_format="%.9g", lineterminator="\n")
        return {
            f"{self.name}.png": picture.getvalue(),
            f"{self.name}.csv": table.encode("utf-8-sig"),  # the mark lets spreadsheets read η
            f"{self.name}.txt": f"{self!r}\n".encode(),
        }

    def __repr__(self) -> str:
        return "\n".join([f"{self.name}: {self.title}", *(f"- {check}" for check in self.checks)])
