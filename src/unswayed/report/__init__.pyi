from .audit import run_audit as run_audit
from .page import write_report as write_report
from .plots import plot_classes as plot_classes
from .plots import plot_columns as plot_columns
from .plots import plot_poisoning as plot_poisoning
from .plots import plot_radius as plot_radius
