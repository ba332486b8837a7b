"""PyKEEN models in two families: encoder-decoders (``GraphModel``) and inductive models (``InductiveModel``)."""

from .adaprop import AdaProp
from .base import DirectedModel
from .bellman_ford import BellmanFordModel
from .builtin import BuiltinCompGCN, BuiltinRGCN
from .compgcn import CompGCN
from .encoder_decoder import GraphModel
from .ensemble import Ensemble
from .hran import HRAN
from .inductive import InductiveModel
from .interface import ModelInterface, get_interface
from .mixture import RGCNPlus
from .nbfnet import NBFNet
from .no_encoder import NoEncoder
from .popularity import Popularity
from .rgcn import RGCN
from .ultra import ULTRA

__all__ = [
    "HRAN",
    "RGCN",
    "ULTRA",
    "AdaProp",
    "BellmanFordModel",
    "BuiltinCompGCN",
    "BuiltinRGCN",
    "CompGCN",
    "DirectedModel",
    "Ensemble",
    "GraphModel",
    "InductiveModel",
    "ModelInterface",
    "NBFNet",
    "NoEncoder",
    "Popularity",
    "RGCNPlus",
    "get_interface",
]
