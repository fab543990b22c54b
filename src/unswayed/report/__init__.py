"""Audits, their HTML report, and its plots on matplotlib axes."""

from importlib import import_module
from typing import Any

# Names load on first use, so that an audit without a report does not wait for matplotlib.
_HOMES = {
    "run_audit": "audit",
    "write_report": "page",
    **dict.fromkeys(("plot_classes", "plot_columns", "plot_poisoning", "plot_radius"), "plots"),
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"unswayed.report.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'unswayed.report' has no attribute {name!r}")
