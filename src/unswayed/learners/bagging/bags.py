"""The rows that each member of Algorithm 1 is given."""

from dataclasses import dataclass

import numpy as np

from unswayed.runtime.arrays import Ints


@dataclass(frozen=True, eq=False)
class Bags:
    """One shuffle and a seed for each member. A bag depends on nothing else, such as `n_jobs`."""

    order: Ints
    seeds: list[int]

    @classmethod
    def shuffled(cls, n_rows: int, n_members: int, random: np.random.RandomState) -> Bags:
        return cls(random.permutation(n_rows), random.randint(2**31 - 1, size=n_members).tolist())

    def draw(self, seed: int) -> Ints:
        """t rows, with replacement, from the first t; t is uniform from ceil(n / 4) to n - 1.

        The algorithm needs four rows. With fewer, every member is given them all.
        """
        n_rows = len(self.order)
        if n_rows < 4:
            return self.order
        random = np.random.default_rng(seed)
        length = random.integers((n_rows + 3) // 4, n_rows)
        return self.order.take(random.integers(length, size=length))
