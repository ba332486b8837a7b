"""Changing single settings of a recipe."""

import copy
import inspect
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from pykeen.datasets import Dataset
from pykeen.models import model_resolver
from pykeen.pipeline import pipeline
from pykeen.training import TrainingLoop, training_loop_resolver

from ..errors import ArgumentError
from ..interactions.resolve import matches_relations
from ..registration import replace_classes
from ..training import (
    AdaPropTrainingLoop,
    GraphBatchTrainingLoop,
    NBFNetTrainingLoop,
    OneToAllTrainingLoop,
    SampledTrainingLoop,
    ScheduledTrainingLoop,
)
from ..validation import check_keys, get_defaults, normalize_name
from .checks import check_component_name, check_effective, check_value

#: ``pipeline`` takes these to build a model of its own. Here they are the model's.
_NOT_TOP_LEVEL = {"interaction", "interaction_kwargs", "dimensions"}
#: These would change what the reported metrics are about.
_FIXED = {
    "model",
    "dataset",
    "dataset_kwargs",
    "training",
    "validation",
    "testing",
    "use_testing_data",
    "evaluation_entity_whitelist",
    "evaluation_relation_whitelist",
}


def _get_parameter_names(cls: type) -> set[str]:
    """Return the named arguments of a class's constructor and of its bases'."""
    return {name for base in cls.__mro__ for name in get_defaults(base)}


_LOOPS: tuple[type, ...] = (
    OneToAllTrainingLoop,
    GraphBatchTrainingLoop,
    SampledTrainingLoop,
    AdaPropTrainingLoop,
    NBFNetTrainingLoop,
)
#: The arguments that our loops add to PyKEEN's.
_LOOP_KEYS = set().union(*map(_get_parameter_names, _LOOPS)) - _get_parameter_names(TrainingLoop)


def apply_settings(recipe: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return ``pipeline`` arguments with some settings changed.

    A key is a dotted path, such as ``optimizer_kwargs.lr``. The section may be left out: ``lr``, ``batch_size``,
    ``hide_edges`` and ``embedding_dim`` each find theirs.
    """
    result = copy.deepcopy(dict(recipe))
    paths = _resolve_paths(result, settings)
    for key, path in paths.items():
        check_component_name(path[-1], settings[key])
        _drop_outdated(result, tuple(path), settings[key])
    for key, (*parents, last) in paths.items():
        section = result
        for parent in parents:
            if section.get(parent) is None:
                section[parent] = {}
            section = section[parent]
            if not isinstance(section, dict):
                raise ArgumentError(f"Cannot set {key}: {parent} is a single value, not a section.")
        section[last] = settings[key]
    for path in paths.values():
        check_value(result, path)
    loop = training_loop_resolver.lookup(result.get("training_loop"))
    foreign = _LOOP_KEYS - _get_parameter_names(loop)
    if "minutes" in foreign.intersection(result.get("training_loop_kwargs", ())):
        raise ArgumentError(
            f"{loop.__name__} has no time budget. Take one of our loops, such as sampled or one_to_all."
        )
    check_keys(loop.__name__, foreign.intersection(result.get("training_loop_kwargs", ())), _LOOP_KEYS - foreign)
    return result


def apply_overrides(
    recipe: dict[str, Any],
    settings: Mapping[str, Any],
    dataset: Dataset,
    *,
    seed: int | None,
    epochs: int | None,
    minutes: float | None,
    targets: Sequence[str] = (),
) -> dict[str, Any]:
    """Return a recipe with the user's changes. Raise ArgumentError for a setting that would have no effect."""
    settings = replace_classes(settings)
    paths = _resolve_paths(recipe, settings)
    if any(path[-1] == "target_relations" for path in paths.values()):
        raise ArgumentError(
            "Give `target_relations` on its own, and not as a setting, since it also decides the split."
        )
    options = {"random_seed": seed, "minutes": minutes, "num_epochs": epochs, "target_relations": list(targets) or None}
    options = {name: value for name, value in options.items() if value is not None}
    for key, path in paths.items():
        if path[-1] in options and options[path[-1]] != settings[key]:
            raise ArgumentError(
                f"The setting {key}={settings[key]!r} conflicts with its option, {options[path[-1]]!r}."
            )
    if minutes is not None and recipe["training_kwargs"].get("num_epochs") != 0:
        recipe = {**recipe, "training_kwargs": {**recipe["training_kwargs"], "num_epochs": None}}
    recipe = apply_settings(recipe, {**settings, **options})
    check_effective(recipe, paths, has_validation=dataset.validation.num_triples > 0)
    return recipe


def _resolve_paths(recipe: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return each key's path in the recipe. Raise ArgumentError if two keys give one path different values."""
    paths = {key: _resolve_path(recipe, key) for key in settings}
    for first, second in itertools.combinations(settings, 2):
        if paths[first] == paths[second] and settings[first] != settings[second]:
            raise ArgumentError(
                f"{first}={settings[first]!r} and {second}={settings[second]!r} conflict. Give only one."
            )
    return paths


def _drop_outdated(recipe: dict[str, Any], path: tuple[str, ...], value: Any) -> None:
    """Remove the recipe's settings that belong to a part which this one replaces."""
    model = recipe["model_kwargs"]
    if path == ("training_loop",):
        _change_loop(recipe, training_loop_resolver.lookup(value))
    elif path == ("model_kwargs", "regularizer"):  # `pipeline` would prefer the recipe's
        recipe.pop("regularizer", None)
        recipe.pop("regularizer_kwargs", None)
    elif path == ("regularizer",) and value is not None:
        model.pop("regularizer", None)
    elif path == ("model_kwargs", "variant") and value != "compgcn":
        model.pop("composition", None)
    elif path == ("model_kwargs", "reciprocal") and value is False:
        model.pop("entity_bias", None)
    elif path == ("model_kwargs", "interaction") and value != model.get("interaction"):
        model.pop("interaction_kwargs", None)
        if "relation_weight" in recipe.get("training_loop_kwargs", {}) and not matches_relations(value):
            del recipe["training_loop_kwargs"]["relation_weight"]
    elif path == ("model_kwargs", "sampler") and normalize_name(str(value)).startswith("layerwise"):
        # These can drop an answer that they have reached, and would learn to, if that cost nothing.
        recipe.get("training_loop_kwargs", {}).pop("skip_unreached", None)
    elif path == ("model_kwargs", "top_k"):
        model.pop("evaluation_top_k", None)
    elif path[0] == "model_kwargs" and path[1:] in (("decomposition",), ("num_bases",), ("num_blocks",)):
        model.pop("num_bases", None)
        model.pop("num_blocks", None)


def _change_loop(recipe: dict[str, Any], loop: type) -> None:
    """Fit the loop's and the optimiser's settings to another loop."""
    options = recipe.setdefault("training_loop_kwargs", {})
    optimizer = recipe.setdefault("optimizer_kwargs", {})
    if batch_by := getattr(training_loop_resolver.lookup(recipe.get("training_loop")), "batch_by", None):
        options["batch_by"] = batch_by  # the former loop's fixed choice
    if not issubclass(loop, ScheduledTrainingLoop):
        if "layer_rate" in options:  # one learning rate must now do for the embeddings and the layers
            optimizer["lr"] *= options["layer_rate"] ** 0.5
        if recipe.get("optimizer") == "AdamW":
            recipe["optimizer"] = "Adam"  # PyKEEN's loops fail on AdamW
            optimizer.pop("weight_decay", None)
    for key in _LOOP_KEYS - _get_parameter_names(loop):
        options.pop(key, None)


def _resolve_path(recipe: Mapping[str, Any], key: str) -> list[str]:
    path = key.split(".")
    if path[0] == "model_kwargs" and path[1:2] in (["loss"], ["loss_kwargs"], ["random_seed"]):
        del path[0]  # `pipeline` sets these from its own arguments
    first = "num_epochs" if key == "epochs" else path[0]
    if first in _FIXED:
        raise ArgumentError(f"{first} cannot be changed by a setting: the model and the data are named on their own.")
    top_level = inspect.signature(pipeline).parameters.keys() - _NOT_TOP_LEVEL - _FIXED
    if first in top_level:
        return path
    sections = {
        "model_kwargs": get_defaults(model_resolver.lookup(recipe["model"])),  # AdaProp's sampler is not the loop's
        "training_kwargs": inspect.signature(ScheduledTrainingLoop.train).parameters,
        "training_loop_kwargs": _LOOP_KEYS,
        "optimizer_kwargs": ("lr", "weight_decay"),
        "stopper_kwargs": recipe.get("stopper_kwargs", ()),
    }
    section = next((name for name, keys in sections.items() if first in keys), "model_kwargs")
    if len(path) > 1 and section == "model_kwargs" and not first.endswith("_kwargs"):
        check_keys("the recipe", [first], top_level)
    return [section, first, *path[1:]]
