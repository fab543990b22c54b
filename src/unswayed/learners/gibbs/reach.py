"""Each training row's U(x), column by column. A row is right only if all of it meets one leaf."""

import numpy as np

from unswayed.certificates.enumeration import variant_batches
from unswayed.columns import Table
from unswayed.estimator import Sample
from unswayed.runtime.arrays import Floats
from unswayed.threats import Choices
from unswayed.threats.categories import category_ends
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
    for column in region.swaps:
        missing = sample.table.schema.n_codes[column]  # its place comes after the codes
        least, most = category_ends(region, column, np.arange(missing + 1.0))
        cases = [least == missing, most == missing]
        low[:, column] = np.select(cases, [np.nan, -np.inf], least)
        high[:, column] = np.select(cases, [np.nan, np.inf], most)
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
