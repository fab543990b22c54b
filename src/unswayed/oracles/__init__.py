"""Robust ERM oracles, each an estimator in its own right."""
