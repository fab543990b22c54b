"""What a booster's file does not say about its rows. Light enough for `--help` to import."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Group, Parameter

_Number = Annotated[float | None, Parameter(allow_leading_hyphen=True, metavar="NUMBER")]


@dataclass(frozen=True, kw_only=True)
class Conventions:
    """
    Parameters
    ----------
    missing
        The number that XGBoost was told stands for missing, such as -999; nan if there is none.
    raw_cut
        The margin above which binary:logitraw means class 1. By default 0.5 if XGBClassifier
        saved the file, and otherwise 0.
    absent
        What an entry that a LIBSVM line leaves out is. By default missing to XGBoost, and zero
        to LightGBM.
    index_base
        The LIBSVM index of the model's first column.
    """

    missing: _Number = None
    raw_cut: _Number = None
    absent: Literal["missing", "zero"] | None = None
    index_base: Literal[0, 1] | None = None


ConventionOptions = Annotated[
    Conventions, Parameter(name="*", group=Group("XGBoost and LightGBM files", sort_key=2))
]
