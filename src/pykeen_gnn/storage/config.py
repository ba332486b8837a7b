"""A recipe of plain values for a model that was built from Python objects."""

import inspect
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
import torch
from pykeen.models import Model
from pykeen.pipeline import PipelineResult
from torch import nn

from ..models import get_interface
from ..pykeen_internals import get_seed
from ..registration import replace_classes
from ..validation import get_defaults
from .run import get_registered_run

#: The constructor's arguments that are saved as triples, or at the top level of the recipe.
_SAVED_ELSEWHERE = ("triples_factory", "inference_factory", "loss", "loss_kwargs", "random_seed")


def get_recipe(source: Model | PipelineResult) -> dict[str, Any]:
    """Return the recipe of a model or of a ``pipeline`` result, as far as plain values can express it."""
    if isinstance(source, PipelineResult):
        model = source.model
        recipe = dict(source.configuration)
        recipe.pop("regularizer_kwargs", None)  # the model's arguments hold the regularizer that was made from them
        has_arguments = "loss" in (recipe.get("model_kwargs") or ())  # only if `pipeline` built the model
    else:
        model = source
        run = get_registered_run(model)
        recipe = {} if run is None else dict(run.recipe)
        has_arguments = bool(recipe)
    interface = get_interface(model)
    arguments = recipe["model_kwargs"] if has_arguments and not interface.records_arguments else interface.get_config()
    recipe |= {
        "model": type(model),
        "model_kwargs": _select_arguments(model, arguments),
        "dataset_kwargs": {**(recipe.get("dataset_kwargs") or {}), "create_inverse_triples": model.use_inverse_triples},
        "loss": model.loss,
        "loss_kwargs": None,
        "random_seed": get_seed(model),
    }
    return _to_plain(recipe)


def _select_arguments(model: Model, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the constructor's arguments without those that are saved elsewhere, or are objects at their defaults."""
    defaults = get_defaults(type(model))
    selected = {
        key: value
        for key, value in arguments.items()
        if key not in _SAVED_ELSEWHERE and (_is_plain(value) or value is not defaults.get(key))
    }
    if get_interface(model).get_members():
        selected["models"] = [get_recipe(member) for member in selected["models"]]
    return selected


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, str | int | float)


def _to_plain(value: Any) -> Any:
    """Name classes and functions, and spell a module as its name and arguments. Saving checks that this suffices."""
    if _is_plain(value):
        return value
    if isinstance(value, np.generic | np.ndarray | torch.Tensor):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_to_plain(item) for item in value]
    if isinstance(value, PurePath):
        return str(value)
    if not isinstance(value, Mapping):
        cls = value if isinstance(value, type) else type(value)
        if not cls.__module__.startswith("pykeen."):
            replace_classes(cls)  # registers a user's class, so that its name resolves
        return getattr(value, "__name__", type(value).__name__)
    # The saved weights replace whatever an initialiser drew.
    kept = {str(key): item for key, item in value.items() if "initializer" not in str(key) or _is_plain(item)}
    for key, item in list(kept.items()):
        if isinstance(item, nn.Module):
            own = {
                name: getattr(item, name) for name in inspect.signature(type(item)).parameters if hasattr(item, name)
            }
            if own := {name: x for name, x in own.items() if _is_plain(x) or (torch.is_tensor(x) and not x.ndim)}:
                kept[f"{key}_kwargs"] = own
    return {key: _to_plain(item) for key, item in kept.items()}
