"""A comparison of models, as a table and as a page."""

from .comparison import Comparison
from .entry import Entry

__all__ = ["Comparison", "Entry"]
