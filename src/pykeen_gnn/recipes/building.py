"""Building a recipe's model."""

from collections.abc import Mapping
from typing import Any

from pykeen.models import Model, model_resolver
from pykeen.regularizers import regularizer_resolver
from pykeen.triples import CoreTriplesFactory
from pykeen.utils import NoRandomSeedNecessary

from ..datasets.splits import copy_factory
from ..models.interface import get_class_interface
from ..pykeen_internals import record_seed

#: The entries of a recipe that determine its model, apart from ``model`` and ``model_kwargs``.
COMPONENT_KEYS = ("loss", "loss_kwargs", "regularizer", "regularizer_kwargs")


def has_inverses(recipe: Mapping[str, Any]) -> bool:
    """Return whether a recipe trains with PyKEEN's inverse triples."""
    return bool((recipe.get("dataset_kwargs") or {}).get("create_inverse_triples"))


def build_model(recipe: Mapping[str, Any], training: CoreTriplesFactory, seed: int | None = None) -> Model:
    """Return a recipe's untrained model, as ``pipeline`` would build it. Only a ``seed`` reseeds the generators."""
    kwargs = {**recipe["model_kwargs"], "random_seed": NoRandomSeedNecessary if seed is None else seed}
    kwargs |= {key: recipe[key] for key in ("loss", "loss_kwargs") if recipe.get(key) is not None}
    if recipe.get("regularizer") is not None:
        kwargs["regularizer"] = regularizer_resolver.make(recipe["regularizer"], recipe.get("regularizer_kwargs"))
    cls = model_resolver.lookup(recipe["model"])
    if "models" in kwargs:
        kwargs["models"] = [build_model(member, training) for member in kwargs["models"]]
    model = cls(triples_factory=copy_factory(training, inverse=has_inverses(recipe)), **kwargs)
    record_seed(model, recipe.get("random_seed") if seed is None else seed)
    return model


def apply_restoring_arguments(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """Return the recipe for a model that will get saved weights, so that building it reads no others."""
    kwargs = {
        **recipe["model_kwargs"],
        **get_class_interface(model_resolver.lookup(recipe["model"])).restoring_arguments,
    }
    if "models" in kwargs:
        kwargs["models"] = [apply_restoring_arguments(member) for member in kwargs["models"]]
    return {**recipe, "model_kwargs": kwargs}
