"""The settings that are searched around a recipe."""

import copy
from collections.abc import Mapping
from typing import Any

from pykeen.losses import loss_resolver
from pykeen.models import model_resolver
from pykeen.regularizers import regularizer_resolver
from pykeen.training import training_loop_resolver

from ..files import Columns, Source
from ..recipes import recipe as get_recipe
from ..validation import get_defaults

#: The settings that are searched on a logarithmic scale, up to this factor from the recipe's value.
_FACTORS = {
    ("optimizer_kwargs", "lr"): 4,
    ("optimizer_kwargs", "weight_decay"): 10,
    ("regularizer_kwargs", "weight"): 10,
    ("training_loop_kwargs", "layer_rate"): 4,
}
#: Those that may be halved or doubled.
_SIZES = (("model_kwargs", "embedding_dim"), ("model_kwargs", "top_k"), ("training_kwargs", "batch_size"))
#: Those that are probabilities, searched from 0 to this much above the recipe's value.
_PROBABILITIES = (
    *(("model_kwargs", name) for name in ("dropout", "output_dropout", "edge_dropout", "self_loop_dropout")),
    ("training_kwargs", "label_smoothing"),
)
_PROBABILITY_MARGIN = 0.3


def get_search_ranges(recipe: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Return ranges in PyKEEN's format, by section and name, for those of the settings that the recipe has."""
    ranges: dict[str, dict[str, Any]] = {}
    for section, name in (*_FACTORS, *_SIZES, *_PROBABILITIES, ("model_kwargs", "num_layers")):
        value = (recipe.get(section) or {}).get(name)
        if not isinstance(value, int | float) or not (value or (section, name) in _PROBABILITIES):
            continue
        found: dict[str, Any]
        if factor := _FACTORS.get((section, name)):
            found = {"type": "float", "low": value / factor, "high": value * factor, "log": True}
        elif (section, name) in _SIZES:
            found = {"type": "categorical", "choices": sorted({max(2, value // 2), value, 2 * value})}
        elif (section, name) in _PROBABILITIES:
            found = {"type": "float", "low": 0.0, "high": max(value, min(0.9, value + _PROBABILITY_MARGIN))}
        else:
            found = {"type": "int", "low": max(1, value - 1), "high": value + 1}
        ranges.setdefault(section, {})[name] = found
    return ranges


def get_hpo_arguments(model: str, dataset: Source, *, columns: Columns = None, **kwargs: Any) -> dict[str, Any]:
    """Return keyword arguments for :func:`pykeen.hpo.hpo_pipeline` that search around a recipe, as :func:`tune` does.

    Add ``n_trials`` or ``timeout``. All other settings are fixed. ``hpo_pipeline`` searches no argument of a loop and
    takes only PyKEEN's optimizers, so ``layer_rate`` is fixed too, and AdamW replaces SOAP.

    :param model: as in :func:`recipe`, like ``dataset``, ``columns`` and ``kwargs``

    >>> sorted(pykeen_gnn.get_hpo_arguments("CompGCN", "Nations")["optimizer_kwargs_ranges"])
    ['lr', 'weight_decay']
    """
    arguments = copy.deepcopy(get_recipe(model, dataset, columns=columns, **kwargs))
    del arguments["random_seed"]
    arguments["optimizer"] = {"SOAP": "AdamW"}.get(arguments["optimizer"], arguments["optimizer"])
    if "regularizer" in arguments["model_kwargs"]:  # `hpo_pipeline` takes it only at the top, where None is the default
        arguments["regularizer"] = arguments["model_kwargs"].pop("regularizer") or "no"
    ranges = get_search_ranges(arguments)
    resolvers = {"model": model_resolver, "loss": loss_resolver, "regularizer": regularizer_resolver}
    for component, resolver in resolvers.items():
        if arguments.get(component) is not None:  # PyKEEN would search every key of `hpo_default` that has no value
            cls = resolver.lookup(arguments[component])
            defaults = {key: x for base in reversed(cls.__mro__) for key, x in get_defaults(base).items()}
            fixed = {key: defaults[key] for key in cls.hpo_default if key in defaults}
            arguments[f"{component}_kwargs"] = {**fixed, **(arguments.get(f"{component}_kwargs") or {})}
    arguments["training_kwargs"].setdefault(
        "batch_size", training_loop_resolver.lookup(arguments["training_loop"]).default_batch_size
    )
    ranges.pop("training_loop_kwargs", None)
    for section, own in ranges.items():
        arguments[section] = {key: value for key, value in arguments[section].items() if key not in own}
        arguments[f"{section}_ranges"] = own
    return {**arguments, "metric": "mrr"}
