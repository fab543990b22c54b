"""Audits, their HTML report, and its plots on matplotlib axes."""

import lazy_loader

# Names load on first use, so that an audit without a report does not wait for matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
