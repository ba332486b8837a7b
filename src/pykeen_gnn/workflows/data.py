"""Loading the data that a workflow trains or tests on."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from pykeen.datasets import Dataset
from pykeen.datasets.base import EagerDataset
from pykeen.models import Model

from .. import distributed
from ..datasets import FolderDataset, SplitsDataset, make_dataset
from ..datasets.inference import get_inference_dataset, with_inference_dataset
from ..datasets.splits import copy_factory, select_target_triples
from ..errors import ArgumentError
from ..models.fact_graph import match_relations
from ..models.interface import get_class_interface, require_inductive
from ..storage.run import Run
from .transfer import preserve_splits

logger = logging.getLogger(__name__)


def load_dataset(arguments: dict[str, Any], split_seed: int, previous: Run | None = None) -> SplitsDataset:
    """Read a data set, and log what would bias its metrics. No triple that ``previous`` was trained on is held out."""
    if split_seed and "seed" not in arguments.get("dataset_kwargs", {}):
        raise ArgumentError(f"`split_seed` {split_seed} has no effect, because this data has its own splits.")
    dataset = make_dataset(arguments)
    if previous is not None:
        dataset = preserve_splits(dataset, previous)
    if distributed.get_rank() == 0:
        for note in dataset.splits.summary()["notes"]:
            logger.warning("%s", note)
    return dataset


def add_inference_dataset(
    dataset: Dataset, directory: str | Path, model_class: type[Model], targets: Sequence[str] = ()
) -> Dataset:
    """Return ``dataset`` with a directory's graph to test on, whose validation and test triples form one split."""
    require_inductive(model_class)
    splits = FolderDataset(path=directory)
    if not get_class_interface(model_class).takes_new_relations:
        match_relations(splits.training, dataset.relation_to_id)  # raises before training, not after it
    triples = torch.cat([splits.validation.mapped_triples, splits.testing.mapped_triples])
    inference_dataset = EagerDataset(splits.training, testing=copy_factory(splits.testing, triples))
    select_target_triples(inference_dataset, targets)  # raises before training if the test split has no target
    return with_inference_dataset(dataset, inference_dataset)


def merge_splits(dataset: SplitsDataset) -> Dataset:
    """Return a data set whose training split has all triples."""
    (triples,) = dataset.splits.merge_parts().parts
    merged = SplitsDataset(dataset.splits._replace(parts=[triples, triples[:0], triples[:0]]))
    inference_dataset = get_inference_dataset(dataset)
    return merged if inference_dataset is None else with_inference_dataset(merged, inference_dataset)


def remove_in_memory_data(data_arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments with ``None`` instead of data that is not a path, so that a recipe can hold them."""
    dataset_kwargs = data_arguments.get("dataset_kwargs", {})
    if isinstance(dataset_kwargs.get("path", ""), str):
        return data_arguments
    return {**data_arguments, "dataset_kwargs": {**dataset_kwargs, "path": None}}
