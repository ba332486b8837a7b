"""Decoders that score one query against all entities at once."""

from .base import QueryInteraction
from .complex import FastComplExInteraction
from .convd import ConvDInteraction
from .conve import InterleavedConvEInteraction
from .distmult import FastDistMultInteraction
from .resolve import make_decoder
from .transe import FastTransEInteraction

__all__ = [
    "ConvDInteraction",
    "FastComplExInteraction",
    "FastDistMultInteraction",
    "FastTransEInteraction",
    "InterleavedConvEInteraction",
    "QueryInteraction",
    "make_decoder",
]
