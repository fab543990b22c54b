"""Immutable values that say what U(x), the set an attacker may substitute for x, is."""

from unswayed.threats.ball import Ball
from unswayed.threats.box import Box
from unswayed.threats.choices import Choices
from unswayed.threats.region import Region
from unswayed.threats.threat import NumericThreat, Threat, require_threat

__all__ = ["Ball", "Box", "Choices", "NumericThreat", "Region", "Threat", "require_threat"]
