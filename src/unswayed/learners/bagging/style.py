"""The settings of the default trees, which follow from the table's shape and the threat."""

from typing import NamedTuple

import numpy as np

from unswayed.oracles.tree.bins import Bins
from unswayed.oracles.tree.growing import MAX_DEPTH, Growth

_LARGE_TABLE = 8_000  # rows
_TINY_TABLE = 100
_HEAVY_STRADDLING = 0.1
_USUAL_LOSS = 0.55
_MAX_ROWS_PER_SPLIT = 3_000


class Style(NamedTuple):
    """Costs are in rows. Widths are on the scale of `danger`: -1 is safe and 1 is hopeless."""

    leaf_cost: float
    min_gain: float  # times the logarithm of the number of columns
    draws: float  # of columns at each node, times the root of their number
    least_draws: float  # and at least this share of them, as few may withstand the attack
    favour: float  # tickets per column that are shared out by gain; each has one more
    outside_bag: float  # the share of a split's weight that ignores the bag
    inside_bag: float  # a drawn row's say in labels and pruning, against an undrawn row's
    safe_width: float  # how slowly a row's weight falls as it becomes safe
    hopeless_width: float  # and, at the least, as it becomes hopeless
    rest_weight: float  # of a hopeless row when nobody attacks it
    first_rest_weight: float  # and of every row, until some are known to be hopeless
    caution: float  # the power of the vote's loss by which `leaf_cost` is scaled

    @classmethod
    def of(cls, bins: Bins, n_rows: int) -> Style:
        """Deep and diverse trees where nothing moves; pruned, like-minded ones under attack.

        Under attack, a small table's splits come from the bag and are pruned by the other rows,
        since it has too few to tell a robust split from a lucky one in any other way.
        """
        size = min(1.0, n_rows / _LARGE_TABLE)
        attacked = cls(
            leaf_cost=1.7 - 0.3 * size,
            min_gain=min(0.05 + 0.35 * size, 0.25),
            draws=max(3.25 - 5 * size, 1.25),
            least_draws=0.1,
            favour=8.0 - 6 * size,
            outside_bag=0.1 + 0.8 * size,
            inside_bag=max(size, 0.1),
            safe_width=0.65 - 0.25 * size,
            hopeless_width=0.75 - 0.25 * size,
            rest_weight=1.0 - 0.75 * size,
            first_rest_weight=0.4 - 0.4 * size,
            caution=1.0 - size,
        )
        pressure = min(1.0, _straddling(bins, n_rows) / _HEAVY_STRADDLING)
        pressure *= min(1.0, n_rows / _TINY_TABLE)
        return cls(*(a + pressure * (b - a) for a, b in zip(_CALM, attacked, strict=True)))

    def growth(self, n_columns: int, loss: float | None = None) -> Growth:
        """`loss` is the vote's so far, over a constant's. The nearer to 1, the more is luck."""
        excess = 1.0 if loss is None else (loss / _USUAL_LOSS) ** self.caution
        leaf_cost = self.leaf_cost * float(np.clip(excess, 0.3, 2.0))
        min_gain = self.min_gain * float(np.log1p(n_columns))
        n_draws = int(np.ceil(max(self.draws * np.sqrt(n_columns), self.least_draws * n_columns)))
        return Growth(MAX_DEPTH, min_gain, leaf_cost, n_draws, _MAX_ROWS_PER_SPLIT)


_CALM = Style(
    leaf_cost=0.2,
    min_gain=0.0,
    draws=1.0,
    least_draws=0.0,
    favour=0.0,
    outside_bag=0.8,
    inside_bag=1.0,
    safe_width=1.0,
    hopeless_width=2.0,
    rest_weight=0.0,
    first_rest_weight=0.0,
    caution=0.0,
)


def _straddling(bins: Bins, n_rows: int) -> float:
    """The chance that a row straddles a cut, in the column where that is likeliest."""
    some = bins.codes[bins.useful, : n_rows : 1 + n_rows // 1_000]
    widths = (some[:, :, 1] - some[:, :, 0]).mean(axis=1)
    n_cuts = (bins.thresholds[bins.useful] < bins.thresholds[bins.useful, -1:]).sum(axis=1)
    return float(np.max(widths / np.maximum(n_cuts, 1), initial=0.0))
