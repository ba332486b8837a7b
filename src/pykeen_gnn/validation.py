"""Checks of arguments, with errors that list the valid choices."""

import functools
import inspect
import math
import os
import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import IO, Any

lazy import yaml

from .errors import ArgumentError


def normalize_name(name: str) -> str:
    """Reduce a name to its lower-case letters and digits, so that ``D-GCN`` and ``dgcn`` are one name."""
    return "".join(filter(str.isalnum, name.lower()))


def resolve_choice[T](argument: str, value: object, choices: Mapping[str, T]) -> T:
    """Return the choice that ``value`` names, ignoring case and punctuation."""
    for name, choice in choices.items():
        if isinstance(value, str) and normalize_name(name) == normalize_name(value):
            return choice
    raise ArgumentError(f"Invalid {argument} {value!r}. Valid choices: {', '.join(choices)}.")


def resolve_name(argument: str, value: object, names: Iterable[str]) -> str:
    """Return the name in ``names`` that ``value`` spells."""
    return resolve_choice(argument, value, {name: name for name in names})


def check_keys(owner: str, keys: Iterable[str], valid: Iterable[str]) -> None:
    """Reject keys that ``owner`` does not know."""
    valid = sorted(valid)
    if unknown := sorted(set(keys).difference(valid)):
        raise ArgumentError(f"Unknown key for {owner}: {', '.join(unknown)}. Valid choices: {', '.join(valid)}.")


def check_positive(**counts: object) -> None:
    """Reject sizes that are not whole numbers above zero. ``None`` passes."""
    for argument, value in counts.items():
        if value is not None and not (hasattr(value, "__index__") and value.__index__() > 0):
            raise ArgumentError(f"{argument} must be a whole number above 0, not {value!r}.")


def check_not_negative(**numbers: object) -> None:
    """Reject anything but finite numbers of 0 or more."""
    for name, value in numbers.items():
        if not (isinstance(value, int | float) and 0 <= value < math.inf):
            raise ArgumentError(f"{name} must be 0 or more, not {value!r}.")


def check_type(name: str, value: object, annotation: object) -> None:
    """Raise ArgumentError if ``annotation`` is a union of bool, int, float and None that excludes ``value``.

    Any other annotation accepts every value.
    """
    members = set(inspect.formatannotation(annotation).strip("'").split(" | ")) - {"torch.Tensor"}
    if not members - {"None"} or not members <= {"bool", "int", "float", "None"}:
        return
    if value is None:
        is_valid = "None" in members or "bool" in members
    elif "bool" in members:
        is_valid = value in (False, True)
    else:
        is_valid = isinstance(value, Real if "float" in members else Integral) and not isinstance(value, bool)
    if not is_valid:
        descriptions = {"bool": "true or false", "float": "a number", "int": "an integer"}
        expected = next(text for type_name, text in descriptions.items() if type_name in members)
        raise ArgumentError(f"{name} must be {expected}, not {value!r}.")


def merge_arguments(flat: Mapping[str, Any], nested: Mapping[str, Any], nested_name: str) -> dict[str, Any]:
    """Join settings that can be given in two ways, and reject one that is given differently in each."""
    if clashes := [key for key in nested if key in flat and flat[key] != nested[key]]:
        raise ArgumentError(f"{', '.join(clashes)}: given both directly and through {nested_name}. Give each once.")
    return {**flat, **nested}


def get_defaults(cls: type) -> dict[str, Any]:
    """Return the arguments of a constructor that have defaults."""
    parameters = inspect.signature(cls.__init__).parameters.values()  # type: ignore[misc]
    return {p.name: p.default for p in parameters if p.default is not p.empty}


@functools.cache
def _create_yaml_loader() -> Any:
    """Return a safe loader that also reads ``1e-3`` as a number, as YAML 1.2 does."""
    loader: Any = type("Loader", (yaml.SafeLoader,), {})
    exponent_notation = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?[eE][-+]?[0-9]+$")
    loader.add_implicit_resolver("tag:yaml.org,2002:float", exponent_notation, list("-+0123456789"))
    return loader


def parse_yaml(source: str | IO[bytes]) -> Any:
    """Return the value of a user's YAML. Raise ``yaml.YAMLError`` if it is invalid."""
    return yaml.load(source, _create_yaml_loader())


def parse_settings(pairs: Iterable[str]) -> dict[str, Any]:
    """Read ``KEY=VALUE`` texts, whose values are YAML."""
    settings = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not (key and equals and text):
            raise ArgumentError(f"The setting {pair!r} is not KEY=VALUE.")
        try:
            settings[key] = None if text == "None" else parse_yaml(text)
        except yaml.YAMLError:
            raise ArgumentError(f"The value in {pair!r} is not valid YAML.") from None
    return settings


def to_path(name: str | os.PathLike[str]) -> Path:
    """Return a user's path. A leading ``~`` that names no home is part of the name."""
    return Path(os.path.expanduser(name))


def to_list[T](values: str | Iterable[T]) -> list[Any]:
    """Return a list, in which a single string is one item."""
    return [values] if isinstance(values, str) else list(values)
