"""Classifying entities and whole graphs with the encoders of link prediction. Nothing here imports PyKEEN."""

from .entity_model import EntityClassifier
from .graph_model import GraphClassifier
from .settings import MODELS, Settings

__all__ = ["MODELS", "EntityClassifier", "GraphClassifier", "Settings"]
