"""What all threats share: they are values, and they say which classes attack."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from unswayed.columns import Table, canonical
from unswayed.runtime.arrays import Array, Bools, Ints
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.threats.region import Region


class Threat:
    """An immutable value, equal to any threat of its type that has the same `arguments()`."""

    movers: tuple[Any, ...] | None

    def _freeze(self, movers: Iterable[Any] | None, **fields: Any) -> None:
        if movers is not None:
            listed = movers if np.iterable(movers) and not isinstance(movers, str) else [movers]
            movers = tuple(canonical(label) for label in listed)
            if not movers:
                raise InputError("movers is empty: name the classes that attack, or leave it out.")
        self.__dict__.update(fields, movers=movers)

    def arguments(self) -> dict[str, Any]:
        """The keyword arguments that build this threat again, without those left at None."""
        return {name: _copied(value) for name, value in vars(self).items() if value is not None}

    def moves(self, labels: Ints, classes: Array) -> Bools:
        """Which rows attack, given each row's true class as an index into `classes`."""
        if self.movers is None:
            return np.ones(len(labels), bool)
        known = [canonical(label) for label in classes]
        for mover in self.movers:
            if mover not in known:
                raise InputError(f"movers names {mover!r}, but the classes are {known[:20]}.")
        return np.isin(labels, [known.index(mover) for mover in self.movers])

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A {type(self).__name__} cannot be changed: build a new one.")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), self.movers))

    def __repr__(self) -> str:
        first, *rest = self.arguments().items()
        parts = [repr(first[1]), *(f"{name}={value!r}" for name, value in rest)]
        return f"{type(self).__name__}({', '.join(parts)})"


class NumericThreat(Threat, ABC):
    """A threat whose U(x) can be searched without listing it."""

    @abstractmethod
    def region(self, table: Table, moves: Bools | None = None) -> Region:
        """U(x) for each row of the table. Rows outside `moves` stay where they are."""


def require_threat(threat: Any) -> Threat:
    """Return the threat, or say what to pass instead."""
    if not isinstance(threat, Threat):
        raise InputTypeError(
            f"threat must be a Box, Ball or Choices, such as Box(0.1), not {threat!r}."
        )
    return threat


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return list(value) if isinstance(value, list) else value
