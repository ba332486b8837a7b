"""Encoders as plain torch modules. They take the graph as an argument and know nothing of PyKEEN."""

from .adaprop import AdaPropNetwork
from .attention import EdgeAttention
from .cache import StepCache
from .compgcn import CompGCNLayer
from .decomposition import BasisWeights, BlockWeights, FullWeights, NarrowWeights, RelationWeights
from .dropout import Dropout
from .encoded import Encoded
from .encoder import Encoder
from .hran import HRANLayer
from .layer import MessageLayer
from .nbfnet import BellmanFordLayer, BellmanFordNetwork, NBFNetNetwork, ULTRANetwork
from .norm import BatchNorm, NodeNorm
from .one_hot import OneHotWeights
from .rgcn import RGCNLayer
from .samplers import Sampler
from .sparse_scores import SparseScores

__all__ = [
    "AdaPropNetwork",
    "BasisWeights",
    "BatchNorm",
    "BellmanFordLayer",
    "BellmanFordNetwork",
    "BlockWeights",
    "CompGCNLayer",
    "Dropout",
    "EdgeAttention",
    "Encoded",
    "Encoder",
    "FullWeights",
    "HRANLayer",
    "MessageLayer",
    "NBFNetNetwork",
    "NarrowWeights",
    "NodeNorm",
    "OneHotWeights",
    "RGCNLayer",
    "RelationWeights",
    "Sampler",
    "SparseScores",
    "StepCache",
    "ULTRANetwork",
]
