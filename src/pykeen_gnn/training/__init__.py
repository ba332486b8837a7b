"""PyKEEN training loops, and an optimiser."""

from .adaprop import AdaPropTrainingLoop
from .base import ScheduledTrainingLoop
from .graph_batch import GraphBatchTrainingLoop
from .nbfnet import NBFNetTrainingLoop
from .one_to_all import OneToAllTrainingLoop
from .query_loop import QueryTrainingLoop
from .sampled import SampledTrainingLoop
from .soap import SOAP

__all__ = [
    "SOAP",
    "AdaPropTrainingLoop",
    "GraphBatchTrainingLoop",
    "NBFNetTrainingLoop",
    "OneToAllTrainingLoop",
    "QueryTrainingLoop",
    "SampledTrainingLoop",
    "ScheduledTrainingLoop",
]
