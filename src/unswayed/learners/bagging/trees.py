"""The default members: trees grown in rounds, so as to be good as a vote under attack.

An attacker picks one point for all the trees. Trees grown apart each give up on other rows and
lean on other columns, and then most rows have a point at which most trees fail. So each round
learns from the ones before it:

- A row weighs the most when about half of the trees lose it. Safe rows need no more trees, and
  hopeless ones are given up by all the trees together.
- A hopeless row comes back at rest, with a small weight, so that it is at least right when
  nobody attacks.
- Columns are drawn the more often, the more they have gained.
- Trees are pruned the harder, the less the vote gains on a constant.
"""

from dataclasses import dataclass

import numpy as np

from unswayed.estimator import Sample
from unswayed.learners.bagging.bags import Bags
from unswayed.learners.bagging.style import Style
from unswayed.oracles.tree.bins import Bins
from unswayed.oracles.tree.growing import Growth, Rows, Tree, grow_tree, next_random
from unswayed.runtime.arrays import Array, Bools, Floats, Index, Ints
from unswayed.runtime.compiled import kernel
from unswayed.runtime.jobs import run_jobs

_N_ROUNDS = 10
_MEAN_DRAWS = 0.625  # of a row into a bag
_UNDECIDED_TREES = 4  # imagined at the start, so that the first round's verdicts count less
_PATIENCE = 0.11  # `hopeless_width` is at least this, over the share of hopeless rows
_MAX_WIDTH = 4.0
_LEAST_LOSS = 0.01
# Rows of little weight take part only now and then, and count for more when they do.
_LEAST_CHANCE = 0.2
_SMALL_TABLE = 1_000
_LARGE_TABLE = 25_000  # past this, all chances fall, by up to a half


@dataclass(frozen=True, eq=False)
class _Round:
    """What the trees of a round share. Row arrays are (2, rows): under attack, and at rest."""

    codes: Array
    labels: Ints
    n_classes: int
    bags: Bags
    chances: Floats  # of taking part in a tree
    weights: Floats  # when taking part
    tickets: Ints
    growth: Growth
    factors: Floats


def grow_members(
    sample: Sample, bins: Bins, bags: Bags, n_jobs: int | None, *, bag_only: bool = False
) -> list[Ints]:
    """Each member's nodes. With `bag_only`, no row outside its bag shapes a tree."""
    n_rows, style = len(sample), Style.of(bins, len(sample))
    labels = np.tile(sample.labels.astype(np.uint16), 2)
    given = sample.weights / sample.weights.max()
    common = bins.codes, labels, len(sample.classes), bags
    growth, factors = style.growth(len(bins.useful)), _bag_factors(style, bag_only)
    focus = np.array([np.ones(n_rows), np.full(n_rows, style.first_rest_weight)])
    tried, lost = np.zeros((2, 2, n_rows))
    gains = np.zeros(len(bins.codes))
    constant_loss = 1 - np.bincount(sample.labels, given).max() / given.sum()
    members: list[Ints] = []
    # Rounds are of an even size, so that two workers finish together.
    size = 2 * max(1, round(len(bags.seeds) / _N_ROUNDS / 2))
    for start in range(0, len(bags.seeds), size):
        chances, stands_for = _chances(focus)
        weights = focus * given * stands_for
        weights *= (weights * chances).sum() / (weights**2 * chances).sum()  # a typical row: 1
        tickets = _tickets(bins.useful, gains, style)
        shared = _Round(*common, chances, weights, tickets, growth, factors)
        grown = run_jobs(_grow_member, shared, bags.seeds[start : start + size], n_jobs)
        members += [tree.nodes for tree, _ in grown]
        gains += sum(tree.gains for tree, _ in grown)
        tried += stands_for * _count([present for _, present in grown])
        lost += stands_for * _count([~tree.kept for tree, _ in grown])
        danger = (2 * lost - tried) / (tried + _UNDECIDED_TREES)
        focus = _focus(danger, style)
        loss = (np.average(danger[0] > 0, weights=given) + _LEAST_LOSS) / max(constant_loss, 1e-9)
        growth = style.growth(len(bins.useful), loss)
    return members


def _grow_member(shared: _Round, seed: int) -> tuple[Tree, Bools]:
    n_rows = shared.weights.shape[1]
    present, weights = np.empty(2 * n_rows, np.uint32), np.empty((2, 2 * n_rows))
    taking_part = np.zeros(2 * n_rows, bool)
    bag, draws = shared.bags.draw(seed), np.zeros(n_rows, np.uint8)
    odds = shared.chances, shared.weights, shared.factors
    count = _enlist(
        bag, draws, *odds, np.array([~seed]).view(np.uint64), present, taking_part, weights
    )
    rows = Rows(shared.codes, shared.labels, present[:count], weights[0], weights[1])
    return grow_tree(rows, shared.n_classes, shared.tickets, shared.growth, seed), taking_part


@kernel
def _enlist(
    bag: Ints,
    draws: Ints,
    chances: Floats,
    given: Floats,
    factors: Floats,
    random: Array,
    present: Ints,
    taking_part: Bools,
    weights: Floats,
) -> Index:
    """Draw the rows that take part in one tree, weigh them, and return how many there are."""
    for row in bag:
        draws[row] = min(draws[row] + 1, factors.shape[1] - 1)
    count = np.uintp(0)
    for half in range(2):
        for row in range(len(draws)):
            present[count] = half * len(draws) + row
            count += np.uintp((next_random(random) >> np.uint64(40)) < chances[half, row] * 2**24)
    for i in range(count):
        taking_part[present[i]] = True
        half = present[i] >= len(draws)
        row = np.uintp(present[i] - half * len(draws))
        for use in range(2):
            weights[use, present[i]] = given[np.uintp(half), row] * factors[use, draws[row]]
    return count


def _bag_factors(style: Style, bag_only: bool) -> Floats:
    """By how often a row is drawn, its factor in leaves and in splits. Both average about 1."""
    draws = np.arange(32) / _MEAN_DRAWS
    if bag_only:
        return np.array([draws * _MEAN_DRAWS, draws])
    leaves = np.where(draws > 0, style.inside_bag, 1.0) / (0.6 + 0.4 * style.inside_bag)
    return np.array([leaves, style.outside_bag + (1 - style.outside_bag) * draws])


def _focus(danger: Floats, style: Style) -> Floats:
    """How much each row matters. The fewer are hopeless, the longer they are fought for."""
    hopeless = danger[0] > 0
    width = np.clip(_PATIENCE / (hopeless.mean() + 1e-9), style.hopeless_width, _MAX_WIDTH)
    focus = np.exp(-np.square(danger / np.where(danger < 0, style.safe_width, width)))
    focus[1] *= style.rest_weight * hopeless * (1 - focus[0])
    return focus


def _chances(focus: Floats) -> tuple[Floats, Floats]:
    """Each row's chance of taking part in a tree, and how many rows it then stands for."""
    n_rows = focus.shape[1]
    chances = max(1.0, _SMALL_TABLE / n_rows) * np.maximum(2 * focus, [[_LEAST_CHANCE], [0.0]])
    chances = chances.clip(max=1.0) * np.clip(_LARGE_TABLE / n_rows, 0.5, 1.0)
    return chances, 1 / np.maximum(chances, 1e-6)


def _tickets(useful: Ints, gains: Floats, style: Style) -> Ints:
    shares = gains[useful] / (gains.sum() or 1.0)
    return np.repeat(useful, 1 + (shares * len(useful) * style.favour).astype(int))


def _count(flags: list[Bools]) -> Ints:
    return np.sum(flags, axis=0, dtype=np.int32).reshape(2, -1)
