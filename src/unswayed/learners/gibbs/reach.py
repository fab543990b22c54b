"""Each training row's U(x), column by column. A row is right only if all of it meets one leaf."""

import numpy as np

from unswayed.certificates.enumeration import variant_batches
from unswayed.columns import Table
from unswayed.estimator import Sample
from unswayed.runtime.arrays import Floats
from unswayed.threats import Choices
from unswayed.threats.choices import join_rows


def column_ends(sample: Sample) -> tuple[Floats, Floats]:
    """The least and greatest value of each cell: one and the same array if nothing moves.

    A cell that can be both missing and present spans everything, from -infinity to infinity.
    """
    points = sample.table.points
    if isinstance(sample.threat, Choices):
        return _ends_of_variants(sample, sample.threat)
    region = sample.region
    if not region.moving.any():
        return points, points
    low, high = region.ends(slice(None))
    for column, swaps in region.swaps.items():
        codes = np.append(np.arange(swaps.allowed.shape[1] - 1), np.nan)
        for group, allowed in enumerate(swaps.allowed):
            rows = np.flatnonzero((swaps.group == group) & region.moving)
            for code in codes[allowed][[0, -1]] if allowed.any() else ():
                low[rows, column] = np.minimum(low[rows, column], code)
                high[rows, column] = np.maximum(high[rows, column], code)
            if not allowed[:-1].any():
                rows = rows[~np.isnan(points[rows, column])]
            torn = rows[np.isnan(low[rows, column])]
            low[torn, column], high[torn, column] = -np.inf, np.inf
    return low, high


def _ends_of_variants(sample: Sample, threat: Choices) -> tuple[Floats, Floats]:
    table = sample.table
    low, high, missing = table.points.copy(), table.points.copy(), np.isnan(table.points)
    for owners, variants in variant_batches(threat.variants(table.source, sample.moves)):
        points = Table.read(join_rows(variants, table.source), table.schema).points
        np.fmin.at(low, owners, points)
        np.fmax.at(high, owners, points)
        np.logical_or.at(missing, owners, np.isnan(points))
    torn = missing & ~np.isnan(low)
    low[torn], high[torn] = -np.inf, np.inf
    return low, high
