"""The columns that pruned trees still test, each as a short list of options."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.compiled import subkernel
from unswayed.votes.forest.domain import Domain, cost, first_right, last_left
from unswayed.votes.forest.layout import goes_right

VARIABLE = np.dtype(
    [
        ("column", "i8"),
        ("first", "i8"),  # its span of the live cuts
        ("end", "i8"),
        ("first_option", "i8"),
        ("end_option", "i8"),
        ("home", "i8"),  # the option that holds the column's nearest value
        ("chosen", "i8"),
    ]
)
# `cost` is what the option takes of the budget beyond the nearest value; negative if it is out.
OPTION = np.dtype([("value", "f8"), ("cost", "f8"), ("total", "i8")])


class Variables(NamedTuple):
    """Live cuts are numbered in order. Edges 2 i and 2 i + 1 are the sides of live cut i."""

    marks: Ints  # a bit for each cut, all clear between uses
    number_of: Ints  # for each cut that is live
    live: Ints
    variables: Array
    options: Array
    edge_costs: Ints
    taken: Ints  # for each edge: 1 if the chosen options lie on it

    @classmethod
    def allocate(cls, n_cuts: int, n_columns: int, n_offers: int) -> Variables:
        return cls(
            np.zeros(n_cuts // 64 + 1, np.uint64),
            np.empty(n_cuts, np.uint32),
            np.empty(n_cuts, np.uint32),
            np.empty(n_columns, VARIABLE),
            np.empty(n_cuts + n_columns + n_offers, OPTION),
            np.empty(2 * n_cuts, np.int64),
            np.empty(2 * n_cuts, np.uint8),
        )


@subkernel
def list_variables(
    nodes: Array, splits: Array, domain: Domain, spare: float, listing: Variables
) -> int:
    """Number the cuts of these splits and list their columns; return the number of variables."""
    marks, live, n_live = listing.marks, listing.live, 0
    for split in splits:
        cut = nodes[split.place].cut
        marks[np.uint32(cut >> 6)] |= np.uint64(1) << np.uint64(cut & 63)
    for word in range(len(marks)):
        bits, marks[word] = marks[word], 0
        while bits:
            cut = np.uint32(64 * word + np.int64(trailing_zeros(bits)))  # type: ignore[call-arg]
            listing.number_of[cut], live[n_live] = n_live, cut
            bits &= bits - np.uint64(1)
            n_live += 1
    n_variables = end = n_options = 0
    while end < n_live:
        variable = listing.variables[n_variables]
        variable.column, variable.first = domain.cuts[live[end]].column, end
        column = domain.columns[variable.column]
        while end < n_live and live[end] < column.end_cut:
            end += 1
        variable.end, variable.first_option = end, n_options
        count = (
            column.end_code - column.first_offer if column.categorical else end - variable.first + 1
        )
        for index in range(count):
            if column.categorical:
                value, valid = domain.codes[column.first_offer + index], True
            else:  # the point nearest to x between two neighbouring cuts
                low, high, at = column.low, column.high, variable.first + index
                if index > 0 and column.nearest <= domain.cuts[live[at - 1]].threshold:
                    low = first_right(column, domain.cuts[live[at - 1]].threshold)
                if at < end:
                    high = last_left(column, domain.cuts[live[at]].threshold)
                value = min(max(column.nearest, low), high)
                valid = index == 0 or value > domain.cuts[live[at - 1]].threshold
            extra = cost(domain.norm, column.x, value) - column.spent
            option = listing.options[n_options]
            option.value, option.cost = value, extra if valid and extra <= spare else -1.0
            if valid and (
                value == column.nearest or (value != value and column.nearest != column.nearest)
            ):
                variable.home, option.cost = n_options, 0.0
            n_options += 1
        variable.end_option = n_options
        n_variables += 1
    return n_variables


@subkernel
def choose_options(
    domain: Domain, listing: Variables, n_variables: int, price: float
) -> tuple[int, float]:
    """Give each variable the option whose edges, and its cost at `price`, come cheapest.

    Returns that total, rounded down, and what the options take of the budget. Of equally cheap
    options the nearest wins, so that witnesses change little.
    """
    edge_costs, taken, options, sets = (
        listing.edge_costs,
        listing.taken,
        listing.options,
        domain.category_sets,
    )
    total, spent = 0, 0.0
    for variable in listing.variables[:n_variables]:
        first, end, home = variable.first, variable.end, variable.home
        best, chosen = np.int64(1) << 62, home
        if domain.columns[variable.column].categorical:
            for option in options[variable.first_option : variable.end_option]:
                option.total = np.int64(price * max(option.cost, 0.0))
            for cut in range(first, end):
                left, test = edge_costs[2 * cut], domain.cuts[listing.live[cut]]
                change, total = edge_costs[2 * cut + 1] - left, total + left
                if change:
                    for option in options[variable.first_option : variable.end_option]:
                        option.total += change * goes_right(test, sets, option.value)
            for index in range(variable.first_option, variable.end_option):
                value = options[index].total
                if options[index].cost >= 0 and value - (index == home) < best:
                    best, chosen = value, index
            for cut in range(first, end):
                right = goes_right(domain.cuts[listing.live[cut]], sets, options[chosen].value)
                taken[2 * cut], taken[2 * cut + 1] = not right, right
        else:  # sweep upward, relative to the lowest option, which goes left at every cut
            shift, running = variable.first_option - first, 0
            for cut in range(first, end + 1):
                option = options[np.uint64(cut + shift)]
                value = running + np.int64(price * max(option.cost, 0.0))
                better = (option.cost >= 0) & (value - (cut + shift <= home) < best)
                best, chosen = value if better else best, cut + shift if better else chosen
                if cut < end:
                    left = edge_costs[np.uint64(2 * cut)]
                    running += edge_costs[np.uint64(2 * cut + 1)] - left
                    total += left
            for cut in range(first, end):
                right = cut + shift < chosen
                taken[np.uint64(2 * cut)], taken[np.uint64(2 * cut + 1)] = not right, right
        variable.chosen = chosen
        total += int(best)
        spent += options[chosen].cost
    return total, spent
