"""Witnesses that survive being read by a person or a spreadsheet."""

from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import Table
from unswayed.runtime.arrays import Floats
from unswayed.threats import Region

_DIGITS = (14, 10, 8, 6)  # a spreadsheet keeps 15
_EXACT_POWER = 22  # the largest power of ten that a float holds exactly


def in_few_digits(model: Any, witness: pd.DataFrame, region: Region) -> pd.DataFrame:
    """The witnesses with shorter numbers, wherever those stay in the region and work as well.

    A search stops one float past a threshold, which the first program to round it would undo.
    """
    schema, wrong = region.table.schema, model.predict(witness)
    found = np.where(schema.categorical, region.points, Table.read(witness, schema).points)
    fractional = (found != region.points) & (found % 1 > 0)
    for digits in _DIGITS:
        points = np.where(fractional, _rounded(found, region, digits), found)
        shorter = witness.copy()
        for place in np.flatnonzero(fractional.any(axis=0)):
            shorter[schema.names[place]] = points[:, place]
        works = region.contains(points) & (model.predict(shorter) == wrong)
        witness = pd.concat([witness, shorter]).iloc[np.arange(len(works)) + works * len(works)]
    return witness


def _rounded(points: Floats, region: Region, digits: int) -> Floats:
    """Rounded away from the row if the region has room, and otherwise towards it."""
    away = np.sign(points - region.points)
    with np.errstate(divide="ignore"):
        places = digits - 1 - np.floor(np.log10(np.abs(points)))
    scale = 10.0 ** np.clip(places, 0, _EXACT_POWER)
    steps = np.round(points * scale)
    steps += away * (away * (steps / scale - points) < 0)
    steps -= away * ((steps / scale < region.low) | (steps / scale > region.high))
    return steps / scale
