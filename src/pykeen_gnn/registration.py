"""Giving a user's classes names, under which recipes and saved models refer to them."""

from collections.abc import Mapping
from typing import Any

from pykeen.models import model_resolver
from pykeen.nn import interaction_resolver
from pykeen.nn.compositions import composition_resolver
from pykeen.nn.message_passing import decomposition_resolver
from pykeen.nn.weighting import edge_weight_resolver

from .errors import ArgumentError
from .nn.samplers import SAMPLERS, Sampler

_RESOLVERS = (model_resolver, interaction_resolver, composition_resolver, decomposition_resolver, edge_weight_resolver)
#: What :func:`register` has added, by name.
_registered_classes: dict[str, type] = {}


def register(cls: type) -> str:
    """Make a class available under its name in this process, as an entry point does in all processes.

    :func:`train`, :func:`recipe`, :func:`compare` and :func:`save` register the classes that they get. Call this
    before :func:`load` in another process. Registering another class of the same name replaces the first, as when a
    notebook's cell is run again.

    :param cls: a model, interaction, composition, decomposition, edge weighting or AdaProp sampler
    :return: the name
    :raises ArgumentError: if it is none of these, or if an installed class has its name
    """
    name = cls.__name__
    table: dict[str, Any]
    entry: Any
    if issubclass(cls, Sampler):
        table, key, entry = SAMPLERS, name, (cls, True)
    elif resolver := _find_resolver(cls):
        table = resolver.lookup_dict
        key = resolver.normalize_cls(cls)
        entry = cls
    else:
        raise ArgumentError(f"{name} is no model, interaction, composition, decomposition, edge weighting or sampler.")
    if table.get(key) != entry:
        if key in table and name not in _registered_classes:
            raise ArgumentError(f"Another class is already installed under the name {name}. Rename yours.")
        table[key] = entry
        _registered_classes[name] = cls
    return name


def get_registered_classes() -> list[type]:
    """Return the classes that :func:`register` has added."""
    return list(_registered_classes.values())


def replace_classes(value: Any) -> Any:
    """Return nested settings with each class that can be registered replaced by its name."""
    if isinstance(value, Mapping):
        return {key: replace_classes(item) for key, item in value.items()}
    if isinstance(value, type) and (issubclass(value, Sampler) or _find_resolver(value)):
        return register(value)
    return value


def _find_resolver(cls: type) -> Any:
    return next((resolver for resolver in _RESOLVERS if issubclass(cls, resolver.base)), None)
