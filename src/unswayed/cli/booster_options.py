"""What a model's file does not say about its rows. Light enough for `--help` to import."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Group, Parameter

_Number = Annotated[float | None, Parameter(allow_leading_hyphen=True, metavar="NUMBER")]
_Words = Annotated[str | None, Parameter(allow_leading_hyphen=True, metavar="WORDS")]
IndexBase = Annotated[
    Literal[0, 1] | None, Parameter(help="The LIBSVM index of the model's first column.")
]


@dataclass(frozen=True, kw_only=True)
class Conventions:
    """
    Parameters
    ----------
    missing
        The number that XGBoost was told stands for missing, such as -999; nan if there is none.
    missing_words
        The words that stand for a missing category, separated by commas. By default those of
        pandas, such as NA and null, unless the model has such a category.
    categories
        A column's categories in the order of training, as in size=S,M,L, if the file lacks
        them. Repeat the option for each column.
    codes
        The other categorical columns for which the file has no list hold the model's own codes.
    raw_cut
        The margin above which binary:logitraw means class 1. By default 0.5 if XGBClassifier
        saved the file, and otherwise 0.
    absent
        What an entry that a LIBSVM line leaves out is. By default missing to XGBoost, and zero
        to LightGBM.
    """

    missing: _Number = None
    missing_words: _Words = None
    categories: Annotated[tuple[str, ...], Parameter(metavar="COLUMN=LIST")] = ()
    codes: bool = False
    raw_cut: _Number = None
    absent: Literal["missing", "zero"] | None = None
    index_base: IndexBase = None


ConventionOptions = Annotated[
    Conventions, Parameter(name="*", group=Group("XGBoost and LightGBM files", sort_key=2))
]
