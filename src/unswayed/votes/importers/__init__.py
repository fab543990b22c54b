"""Other libraries' fitted models as votes: mirrored exactly, or refused by name."""

from unswayed.votes.importers.boosters import saved_schema
from unswayed.votes.importers.models import import_model

__all__ = ["import_model", "saved_schema"]
