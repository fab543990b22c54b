"""Audits, their HTML report, and its plots on matplotlib axes."""

# Names load on first use, so that an audit without a report does not wait for matplotlib.
lazy from unswayed.report.audit import run_audit
lazy from unswayed.report.page import write_report
lazy from unswayed.report.plots import plot_classes, plot_columns, plot_poisoning, plot_radius

__all__ = [
    "plot_classes",
    "plot_columns",
    "plot_poisoning",
    "plot_radius",
    "run_audit",
    "write_report",
]
