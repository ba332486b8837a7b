"""Reading a user's experiment file as a recipe."""

import inspect
import os
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

import yaml
from pykeen.pipeline import pipeline

from ..errors import ArgumentError
from ..validation import check_keys, parse_yaml, to_path
from .building import has_inverses
from .catalog import resolve_model_name
from .checks import check_effective
from .overrides import apply_settings

#: The sections that a workflow reads, with PyKEEN's defaults.
_DEFAULT_SECTIONS = {"model_kwargs": {}, "training_kwargs": {"num_epochs": 5}, "training_loop_kwargs": {}}
#: The keys that would change the final evaluation.
_PROTOCOL_KEYS = ("evaluation_kwargs", "filter_validation_when_testing")


def list_shipped_recipes() -> dict[str, Traversable]:
    """Return the files of the papers' architectures under our schedule, by name."""
    return {file.name.removesuffix(".yaml"): file for file in (files(__package__) / "architectures").iterdir()}


def read_recipe_file(file: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the ``pipeline`` section of an experiment file. Of its data, only the inverses and the seed remain.

    :param file: a path, or a name from :func:`list_shipped_recipes`
    """
    path = to_path(file)
    try:
        with (path if path.is_file() else list_shipped_recipes().get(str(file), path)).open("rb") as stream:
            config = parse_yaml(stream)
    except yaml.YAMLError as error:
        raise ArgumentError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    section = config.get("pipeline") if isinstance(config, dict) else None
    if not (isinstance(section, dict) and isinstance(section.get("model"), str)):
        raise ArgumentError(f"{file} is no recipe: it needs a section pipeline that names a model.")
    check_keys(str(file), section, inspect.signature(pipeline).parameters)
    for key, value in section.items():
        if key.endswith("_kwargs") and not isinstance(value, dict | None):
            raise ArgumentError(f"{file}: {key} must be a mapping, not {value!r}.")
    settings = {key: value for key, value in section.items() if key not in ("model", "dataset", "dataset_kwargs")}
    settings |= {key: {**defaults, **(section.get(key) or {})} for key, defaults in _DEFAULT_SECTIONS.items()}
    recipe = apply_settings({"model": resolve_model_name(section["model"]), **_DEFAULT_SECTIONS}, settings)
    check_effective(recipe, {key: [key] for key in _PROTOCOL_KEYS if key in recipe}, has_validation=True)
    data_kwargs: dict[str, Any] = {"create_inverse_triples": True} if has_inverses(section) else {}
    if isinstance(seed := (section.get("dataset_kwargs") or {}).get("seed"), int):
        data_kwargs["seed"] = seed
    return {**recipe, "dataset_kwargs": data_kwargs}
