"""The networks of NBFNet and ULTRA, which propagate from a query's entity to all others."""

from .layer import BellmanFordLayer
from .nbfnet import NBFNetNetwork
from .network import BellmanFordNetwork
from .ultra import ULTRANetwork

__all__ = ["BellmanFordLayer", "BellmanFordNetwork", "NBFNetNetwork", "ULTRANetwork"]
