"""Fast graph neural networks for PyKEEN."""

# PyKEEN imports this package while it is itself half imported, so every import here must be lazy.

lazy from . import (  # noqa: F401
    classification,
    datasets,
    evaluation,
    explanations,
    graph,
    interactions,
    models,
    nn,
    ops,
    representations,
    training,
)
lazy from .contract import check_model
lazy from .recipes import recipe
lazy from .registration import register
lazy from .search.space import get_hpo_arguments
lazy from .workflows.classify import classify_entities, classify_graphs
lazy from .workflows.compare import compare
lazy from .workflows.evaluate import evaluate
lazy from .workflows.explain import explain
lazy from .workflows.export import export
lazy from .workflows.inspect import inspect
lazy from .workflows.predict import predict, score, similar
lazy from .workflows.predictor import Predictor
lazy from .workflows.save import load, save
lazy from .workflows.training import train
lazy from .workflows.tune import tune

__version__ = "0.11.1"
__all__ = [
    "Predictor",
    "check_model",
    "classify_entities",
    "classify_graphs",
    "compare",
    "evaluate",
    "explain",
    "export",
    "get_hpo_arguments",
    "inspect",
    "load",
    "predict",
    "recipe",
    "register",
    "save",
    "score",
    "similar",
    "train",
    "tune",
]
