"""Fitted models as arrays, with scores and a search for the worst gap."""
