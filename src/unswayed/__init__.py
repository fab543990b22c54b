"""Classifiers for tables, with row-by-row proofs against evasion and targeted poisoning."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load on first use, so that `--help` waits for neither numba nor sklearn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
