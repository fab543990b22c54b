"""The papers' bounds and parameters as numbers.

Throughout, d is the VC dimension, n the number of rows, m the number of hypotheses, eta the share
of the rows that an attacker may replace, and delta the chance that a guarantee fails.
"""

from dataclasses import dataclass
from math import ceil, comb, e, exp, log, sqrt, tanh

from unswayed.estimator import check_real, check_whole
from unswayed.runtime.errors import InputError
from unswayed.runtime.limits import refuse_above

MAX_DIMENSION = 1_000


@dataclass(frozen=True, repr=False)
class Bound:
    """A bound on an error or a probability, with what must be known before relying on it.

    Attributes
    ----------
    value
        The formula's value, with 1 for a constant that is not known.
    lower
        Whether it is a lower bound rather than an upper one.
    constant_known
        If false, `value` shows only how the bound scales.
    unmet
        The theorem's conditions that the arguments break.
    """

    value: float
    formula: str
    lower: bool = False
    constant_known: bool = True
    unmet: tuple[str, ...] = ()

    @property
    def vacuous(self) -> bool:
        """Whether the value says nothing about a number between 0 and 1."""
        return self.value <= 0 if self.lower else self.value >= 1

    @property
    def informative(self) -> bool:
        """Whether `value` is a real guarantee."""
        return self.constant_known and not self.unmet and not self.vacuous

    def __repr__(self) -> str:
        notes = [f"does not apply: it needs {condition}" for condition in self.unmet]
        notes += ["vacuous"] * self.vacuous
        notes += ["a rate only: the constant is unknown"] * (not self.constant_known)
        text = f"at {'least' if self.lower else 'most'} {self.formula} = {self.value:.4g}"
        return f"{text} ({'; '.join(notes)})" if notes else text


def robust_risk_bound(d: int, n: int, delta: float = 0.05) -> Bound:
    """The robust risk of `RobustBaggingClassifier` over an exact oracle, on realizable data."""
    value = (_count(d, "d") - log(_share(delta, "delta"))) / _count(n, "n")
    unmet = _broken({"n >= 4": n >= 4})
    return Bound(value, "C (d + ln(1/delta)) / n", constant_known=False, unmet=unmet)


def agnostic_excess_bound(d: int, n: int, delta: float = 0.05) -> Bound:
    """The excess robust risk of `AgnosticRobustClassifier` over an exact oracle."""
    value = sqrt((_count(d, "d") * log(_count(n, "n")) ** 2 - log(_share(delta, "delta"))) / n)
    return Bound(value, "C sqrt((d ln(n)^2 + ln(1/delta)) / n)", constant_known=False)


def ensemble_size(dual_dimension: int, delta: float = 0.05) -> int:
    """An odd number of members, about 8 (d* + ln(1/delta)).

    The theorem gives only the order. The 8 is a rule of thumb, borrowed from Hoeffding's
    inequality for a margin of ½.
    """
    return ceil(8 * (_count(dual_dimension, "dual_dimension") - log(_share(delta, "delta")))) | 1


def temperature(m: int, eta: float) -> float:
    """The t in the weights exp(-t error rate). `paper_beta` is t / n for a whole budget."""
    return _spread(m, eta) / eta


def cover_size_bound(d: int, k: int) -> int:
    """The most labellings of k rows, by Sauer's lemma. For k >= d it is below (e k / d)^d."""
    largest = min(_count(d, "d"), _count(k, "k"))
    refuse_above(MAX_DIMENSION, largest, "as a VC dimension")
    return sum(comb(k, size) for size in range(largest + 1))


def stability_bound(m: int, eta: float) -> Bound:
    """The chance that poisoning changes the coupled prediction, at `paper_beta`.

    Poisoning moves the log-odds by at most 2 t eta = 2 sqrt(eta ln m), and so a probability by
    at most tanh of a quarter of that. The paper's 4 sqrt(eta ln m) is eight times larger.
    """
    return Bound(tanh(_spread(m, eta) / 2), "tanh(sqrt(eta ln m) / 2)")


def finite_excess_bound(m: int, eta: float, n: int) -> Bound:
    """The poisoned excess of the exponential mechanism: its clean excess plus `stability_bound`."""
    stability = stability_bound(m, eta)
    clean = _spread(m, eta) + 4 * sqrt(log(2 * m) / _count(n, "n"))
    return Bound(
        clean + stability.value, f"sqrt(eta ln m) + 4 sqrt(ln(2m) / n) + {stability.formula}"
    )


def poisoned_excess_bound(d: int, eta: float, n: int) -> Bound:
    """The poisoned excess of the cover learner. It is vacuous unless d eta < 4.3e-6."""
    load = _count(d, "d") * _share(eta, "eta")
    unmet = _broken({"eta < 1/(4d)": load < 1 / 4, "n >= 1/eta": _count(n, "n") >= 1 / eta})
    value = 36 * sqrt(load) * log(e / min(load, 1))
    return Bound(value, "36 sqrt(d eta) ln(e / (d eta))", unmet=unmet)


def poisoned_excess_lower_bound(d: int, eta: float, n: int) -> Bound:
    """The poisoned excess that some distribution forces on any learner."""
    load = _count(d, "d") * _share(eta, "eta")
    rows = 6 / eta * log(64 / sqrt(load))
    unmet = _broken({"eta < 1/d": load < 1, f"n >= {rows:,.0f}": _count(n, "n") >= rows})
    return Bound(sqrt(load) / 36, "sqrt(d eta) / 36", lower=True, unmet=unmet)


def deterministic_error_lower_bound(eta: float, n: int) -> Bound:
    """The poisoned error that some coin forces on a deterministic learner that reads its rows."""
    value = 1 - 2 * exp(-(_share(eta, "eta") ** 2) * _count(n, "n") / 2)
    return Bound(value, "1 - 2 exp(-eta^2 n / 2)", lower=True)


def _spread(m: int, eta: float) -> float:
    return sqrt(_share(eta, "eta") * log(_count(m, "m")))


def _broken(conditions: dict[str, bool]) -> tuple[str, ...]:
    return tuple(text for text, met in conditions.items() if not met)


def _count(value: int, name: str) -> int:
    return check_whole(value, name, 1)


def _share(value: float, name: str) -> float:
    if not 0 < check_real(value, name, 0.0) < 1:
        raise InputError(f"{name} must be a share above 0 and below 1, not {value!r}.")
    return float(value)
