"""Finding the recipe for a model and a data set."""

from collections.abc import Callable, Sequence
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

import yaml
from pykeen.datasets import Dataset
from pykeen.datasets.base import EagerDataset
from pykeen.datasets.inductive import InductiveDataset
from pykeen.models import Model, model_resolver

from ..datasets import make_dataset, resolve_dataset_arguments
from ..errors import ArgumentError
from ..files import Columns, Source
from ..models.interface import get_class_interface
from ..registration import register
from ..validation import normalize_name, resolve_name
from .inductive import use_inductive
from .overrides import apply_settings
from .sizing import scale_to_graph

#: The papers' models. Each has a directory of ``general.yaml``, ``DATASET.yaml`` and ``DATASET-paper.yaml``.
MODELS = ("RGCN", "CompGCN", "HRAN", "AdaProp", "NBFNet", "ULTRA")
#: The data set whose published settings are the fallback where a paper has none.
_MAIN_BENCHMARK = "fb15k237"
#: Parts of the names of models that need more than triples, or learn nothing themselves.
_NO_RECIPE = ("Literal", "Inductive", "RGCNPlus", "Ensemble", "Fixed", "Cooccurrence")


def resolve_model_name(model: str | type[Model]) -> str:
    """Return the class name of a model that has a recipe: ours, or any other that trains on plain triples."""
    if isinstance(model, type):
        model = register(model)
    others = {cls.__name__ for cls in model_resolver.lookup_dict.values() if _has_recipe(cls)}.difference(MODELS)
    return resolve_name("model", model, [*MODELS, *sorted(others)])


def _has_recipe(cls: type[Model]) -> bool:
    if cls.__module__.partition(".")[0] not in ("pykeen", "pykeen_gnn"):
        return True
    return not any(part in cls.__name__ for part in _NO_RECIPE)


def experiment(
    model: str | type[Model], dataset: Source, *, paper: bool = False, split_seed: int = 0, **reading: Any
) -> dict[str, Any]:
    """Return a recipe as a PyKEEN experiment: ``metadata``, ``pipeline`` and any published ``results``."""
    model = resolve_model_name(model)
    data = resolve_dataset_arguments(dataset, seed=split_seed, **reading)
    return get_experiment(model, data, paper, lambda: make_dataset(data))


def get_experiment(
    model: str, data: dict[str, Any], paper: bool, dataset: Callable[[], Dataset], targets: Sequence[str] = ()
) -> dict[str, Any]:
    """Return the experiment for resolved arguments. Only the general default calls ``dataset``."""
    name = data.get("dataset_kwargs", {}).get("name", data["dataset"])
    own = _get_recipe_file(model, normalize_name(name).removesuffix("full"), paper)
    if own.is_file():
        return _read_recipe(own)
    config = get_general_experiment(model, paper, dataset, targets)
    options = {**data.get("dataset_kwargs", {}), **config["pipeline"].pop("dataset_kwargs", {})}
    config["pipeline"] = {**data, **({"dataset_kwargs": options} if options else {}), **config["pipeline"]}
    return config


def _get_recipe_file(model: str, name: str, paper: bool) -> Traversable:
    return files(__package__) / model.lower() / f"{name}{'-paper' if paper else ''}.yaml"


def _read_recipe(file: Traversable) -> dict[str, Any]:
    return yaml.safe_load(file.read_text(encoding="utf-8"))


def get_general_experiment(
    model: str, paper: bool, dataset: Callable[[], Dataset], targets: Sequence[str] = ()
) -> dict[str, Any]:
    """Return the experiment, without its data, for a graph that has none of its own."""
    if paper:
        if model not in MODELS:
            raise ArgumentError(f"`paper=True` is for {', '.join(MODELS)}. {model} has only a general default.")
        config = _read_recipe(_get_recipe_file(model, _MAIN_BENCHMARK, paper))
        config.pop("results", None)
        config["pipeline"] = {key: x for key, x in config["pipeline"].items() if not key.startswith("dataset")}
        return config
    recipe_name = get_class_interface(model_resolver.lookup(model)).recipe_name
    config = (
        _get_baseline_experiment(model)
        if recipe_name is None
        else _read_recipe(_get_recipe_file(recipe_name, "general", paper))
    )
    config["pipeline"]["model"] = model
    return {"metadata": config["metadata"], "pipeline": scale_to_graph(config, dataset(), targets)}


def _get_baseline_experiment(model: str) -> dict[str, Any]:
    config = _read_recipe(_get_recipe_file("baseline", "general", paper=False))
    # Reciprocal relations help every model that takes them, and ours have them.
    data = {"create_inverse_triples": get_class_interface(model_resolver.lookup(model)).supports_inverse_triples}
    recipe = {"dataset_kwargs": data, "model": model, **config["pipeline"]}
    return {"metadata": config["metadata"], "pipeline": apply_settings(recipe, config["models"].get(model, {}))}


def recipe(
    model: str | type[Model],
    dataset: Source,
    *,
    paper: bool = False,
    split_seed: int = 0,
    columns: Columns = None,
    encoding: str | None = None,
    skip_invalid_rows: bool = False,
) -> dict[str, Any]:
    """Return a recipe as keyword arguments for :func:`pykeen.pipeline.pipeline`.

    :param model: a name, or a class, which is :func:`registered <register>` under its name
    :param dataset: a PyKEEN name, a directory of splits, a file or a DataFrame. For an inductive model, also an
        instance of one of PyKEEN's inductive data sets.
    :param paper: whether to take the paper's settings, or else our default
    :param split_seed: selects the validation and test triples of data that has no splits of its own
    :param columns: the head, relation and tail columns, by name or by position from 1
    :param encoding: of TSV and CSV files; by default UTF-8
    :param skip_invalid_rows: whether to skip and count the triples that have an empty cell
    :raises InputError: if the model is unknown or the data is invalid

    >>> pykeen_gnn.recipe("CompGCN", "Nations")["training_loop"]
    'one_to_all'
    """
    if not isinstance(dataset, InductiveDataset):
        return experiment(
            model,
            dataset,
            paper=paper,
            split_seed=split_seed,
            columns=columns,
            encoding=encoding,
            skip_invalid_rows=skip_invalid_rows,
        )["pipeline"]
    seen = EagerDataset(training=dataset.transductive_training, testing=dataset.transductive_training)
    arguments = get_general_experiment(resolve_model_name(model), paper, lambda: seen)["pipeline"]
    use_inductive(arguments, dataset)
    return arguments
