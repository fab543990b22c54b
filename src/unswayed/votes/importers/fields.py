"""Failing closed: a version or a field that an importer does not list is refused by name.

A field that has moved shows up under a name that is not listed, so no default can stand in for it.
"""

import re
from collections.abc import Collection, Iterable

from unswayed.runtime.errors import InputError

Version = tuple[int, ...]

# The first and the last minor release whose way of predicting the importers mirror.
VERSIONS = {
    "scikit-learn": ((1, 9), (1, 10)),
    "xgboost": ((2, 1), (3, 5)),
    "lightgbm": ((4, 5), (4, 7)),
}


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def minor(version: str) -> Version:
    """(1, 10) from "1.10.2", "1.10rc1" or "1.10.dev0"."""
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])


def require_version(library: str, version: str) -> None:
    first, last = VERSIONS[library]
    if not first <= minor(version) <= last:
        raise InputError(
            f"Models of {library} {version} cannot be verified: this release of unswayed knows "
            f"how versions {first[0]}.{first[1]} to {last[0]}.{last[1]} predict. Upgrade unswayed, "
            f'or pip install "{library}=={last[0]}.{last[1]}.*".'
        )


def require_known(
    owner: str, found: Iterable[str], known: Collection[str], needed: Collection[str] = ()
) -> None:
    """`needed` are the fields that the importer reads."""
    found = set(found)
    if unknown := found.difference(known):
        raise InputError(
            f"{owner} cannot be verified: it has {_listed(unknown)}, which this release of "
            "unswayed does not know, and which may change what it predicts. Upgrade unswayed, or "
            "pass a copy without whatever was added to the model."
        )
    if absent := set(needed) - found:
        raise InputError(f"{owner} cannot be verified: it lacks {_listed(absent)}.")


def _listed(fields: set[str]) -> str:
    return f"the field{'s' * (len(fields) > 1)} {', '.join(map(repr, sorted(fields)))}"
