"""Graph encoders as PyKEEN representations."""

from .base import EncodedRelationRepresentation, GraphRepresentation, RelationParameters
from .compgcn import CompGCNRepresentation
from .encoding import GraphEncoding
from .hran import HRANRepresentation
from .rgcn import BuiltinRGCNRepresentation, RGCNRepresentation

__all__ = [
    "BuiltinRGCNRepresentation",
    "CompGCNRepresentation",
    "EncodedRelationRepresentation",
    "GraphEncoding",
    "GraphRepresentation",
    "HRANRepresentation",
    "RGCNRepresentation",
    "RelationParameters",
]
