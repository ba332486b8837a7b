"""A link prediction run as JSON and safetensors files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from pykeen.datasets import Dataset

from ..datasets import SplitsDataset
from ..datasets.inference import get_inference_dataset, with_inference_dataset
from ..errors import SavedModelError
from ..files import Splits
from ..graph import check_ids
from ..recipes.building import has_inverses
from .allowlist import check_settings, iterate_settings
from .directory import Contents
from .limits import check_sizes
from .manifest import INDUCTIVE, LABELS, METRICS, TRIPLES, WEIGHTS
from .reader import DirectoryReader, open_directory
from .run import Run, get_labels, register_run
from .weights import get_weights, restore_model

_SPLITS = ("training", "validation", "testing")


def serialize_dataset(dataset: Dataset, prefix: str = "") -> dict[str, Any]:
    """Return the files of the labels and the splits, with ``prefix`` before their names."""
    entities, relations = get_labels(dataset.training)
    return {
        prefix + LABELS: {"entities": entities.texts, "relations": relations.texts},
        prefix + TRIPLES: {name: factory.mapped_triples for name, factory in dataset.factory_dict.items()},
    }


def serialize_run(run: Run) -> Contents:
    """Return the directory contents of a run whose recipe has only plain values."""
    files = {METRICS: run.metrics, **serialize_dataset(run.dataset), WEIGHTS: get_weights(run.model)}
    if (inference_dataset := get_inference_dataset(run.dataset)) is not None:
        files |= serialize_dataset(inference_dataset, f"{INDUCTIVE}/")
    return Contents(run.recipe, files)


def read_dataset(reader: DirectoryReader, prefix: str = "", *, create_inverse_triples: bool = False) -> SplitsDataset:
    """Read what :func:`serialize_dataset` returned. An absent split is empty."""
    labels = reader.read_labels(prefix + LABELS)
    tensors = reader.read_tensors(prefix + TRIPLES)
    parts = [tensors.get(name, tensors["training"][:0]) for name in _SPLITS]
    for name, triples in zip(_SPLITS, parts, strict=True):
        if triples.dtype != torch.long or triples.shape[1:] != (3,):
            raise SavedModelError(
                f"{name} in {prefix}{TRIPLES} must be int64 of shape (n, 3), got {tuple(triples.shape)}"
            )
        check_ids(triples[:, ::2], len(labels["entities"]))
        check_ids(triples[:, 1], len(labels["relations"]))
    splits = Splits(labels["entities"], labels["relations"], [triples.numpy() for triples in parts])
    return SplitsDataset(splits, create_inverse_triples=create_inverse_triples)


def check_recipe(recipe: Mapping[str, Any], largest_axis: int) -> None:
    """Raise SavedModelError if a recipe is unsafe to build, or has a size that its weights cannot have."""
    check_settings(recipe)
    check_sizes(iterate_settings(recipe), largest_axis)


def read_run(directory: Path) -> Run:
    """Read a run, with its model on the CPU and in evaluation mode."""
    with open_directory(directory) as reader:
        recipe = reader.recipe
        if "task" in recipe:
            raise SavedModelError("it is a classifier, which only `predict` takes. Its metrics are in metrics.json")
        check_recipe(recipe, reader.read_largest_axis())
        dataset = read_dataset(reader, create_inverse_triples=has_inverses(recipe))
        model = restore_model(recipe, dataset.training, reader.read_tensors(WEIGHTS))
        if reader.has_inductive_graph:
            dataset = with_inference_dataset(dataset, read_dataset(reader, f"{INDUCTIVE}/"))
        return register_run(Run(model.eval(), dataset, recipe, reader.read_metrics()))
