"""The settings that a saved model may have. Building a model from them reads, writes and downloads nothing.

A number, a boolean or ``None`` cannot name a resource, so any key may have one. A string is accepted only under a key
that is listed here, or where the model's class declares it. A nested section is accepted only as a component's
arguments, and is checked in the same way.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pykeen.models import model_resolver

from ..errors import SavedModelError
from ..recipes.building import COMPONENT_KEYS, apply_restoring_arguments
from ..validation import get_defaults, normalize_name

#: Keys, with any prefix such as ``entity_``, whose value selects from a fixed table of plain computations.
_CHOICE_KEY = re.compile(
    r"(\w+_)?(activation|aggregation|aggregator|combination|composition|constrainer|decomposition|initializer"
    r"|interaction|loss|mode|non_?linearity|normalizer|reduction|regularizer|sampler|searcher|selection|similarity"
    r"|message|relation_embedding|variant|weighting)s?|approximate|p"
)
_REPRESENTATION_KEY = re.compile(r"(\w+_)?(representation|base|backfill|weight)s?")
#: The representations that are computed from tensors alone. PyKEEN's others fetch text, images or encoders.
_REPRESENTATIONS = {
    *("embedding", "embeddingbag", "lowrank", "tensortrain", "mlptransformed", "combined"),
    *("subset", "backfill", "partition", "tokenization", "nodepiece"),
    *("rgcn", "compgcn", "hran", "builtinrgcn"),
}
#: NodePiece's tokenizers that are computed from the graph alone.
_TOKENIZERS = {"relation", "anchor", "metisanchor"}


def iterate_settings(recipe: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the key and value of each scalar that a recipe's constructors get, those of a mixture's members too."""
    arguments = {key: recipe.get(key) for key in COMPONENT_KEYS}
    yield from _flatten("model_kwargs", [arguments, recipe["model_kwargs"]])


def _flatten(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _flatten(key, item)
    elif isinstance(value, Mapping) and key == "models":
        yield from iterate_settings(value)
    elif isinstance(value, Mapping) and key.endswith("_kwargs"):
        for nested_key, item in value.items():
            yield from _flatten(nested_key, item)
    else:
        yield key, value


def check_settings(recipe: Mapping[str, Any]) -> None:
    """Raise SavedModelError for a setting that is not known to be safe."""
    declared = _get_declared_settings(recipe)
    for key, value in iterate_settings(apply_restoring_arguments(recipe)):
        if not _is_allowed(key, value) and (key, value) not in declared:
            raise SavedModelError(f"the setting {key}={value!r} is not among those that a saved model may have")


def _get_declared_settings(recipe: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Return the strings that a model's class declares itself: its defaults, and the choices of its ``hpo_default``."""
    try:
        cls = model_resolver.lookup(recipe["model"])
    except KeyError:
        raise SavedModelError(
            f"the model class {recipe['model']!r} is not registered. Install its package, or call pykeen_gnn.register"
        ) from None
    declared = list(get_defaults(cls).items())
    for key, search_range in getattr(cls, "hpo_default", {}).items():
        declared += [(key, choice) for choice in search_range.get("choices", ())]
    return [(key, value) for key, value in declared if isinstance(value, str)]


def _is_allowed(key: str, value: Any) -> bool:
    if not isinstance(value, str):
        return value is None or isinstance(value, int | float)
    if key == "tokenizers":
        return normalize_name(value).removesuffix("tokenizer") in _TOKENIZERS
    if key == "base" and model_resolver.normalize(value) in model_resolver.lookup_dict:
        return True  # the model that CooccurrenceFilteredModel wraps
    if _REPRESENTATION_KEY.fullmatch(key):
        return normalize_name(value).removesuffix("representation") in _REPRESENTATIONS
    return bool(_CHOICE_KEY.fullmatch(key))
