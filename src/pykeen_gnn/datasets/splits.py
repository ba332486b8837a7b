"""A data set whose three splits share one id space."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pykeen.constants import PYKEEN_DATASETS
from pykeen.datasets import Dataset
from pykeen.datasets.base import EagerDataset
from pykeen.triples import CoreTriplesFactory, TriplesFactory

from ..errors import ArgumentError
from ..files import Splits
from ..files.leakage import Triples
from ..labels import resolve_relation_ids


def create_factory(splits: Splits, *, create_inverse_triples: bool = False) -> TriplesFactory:
    """Return the first part as a factory."""
    return TriplesFactory(
        mapped_triples=splits.parts[0],
        entity_to_id={label: i for i, label in enumerate(splits.entities)},
        relation_to_id={label: i for i, label in enumerate(splits.relations)},
        create_inverse_triples=create_inverse_triples,
    )


def copy_factory(factory: CoreTriplesFactory, triples: Any = None, *, inverse: bool = False) -> CoreTriplesFactory:
    """Return a factory with other triples or another ``create_inverse_triples``, which shares the labels' memory."""
    other = copy.copy(factory)
    other.mapped_triples = factory.mapped_triples if triples is None else torch.as_tensor(triples)
    other.create_inverse_triples, other.num_relations = inverse, factory.real_num_relations * (1 + inverse)
    return other


class SplitsDataset(EagerDataset):
    """Training, validation and test triples, numbered together so that none is dropped.

    An entity that occurs only in validation or test triples is an isolated node of the training graph.

    :param splits: the triples and their labels
    :param create_inverse_triples: PyKEEN's flag, for the training factory
    """

    def __init__(self, splits: Splits, *, create_inverse_triples: bool = False) -> None:
        self.splits = splits
        training = create_factory(splits, create_inverse_triples=create_inverse_triples)
        validation, testing = (copy_factory(training, part) for part in splits.parts[1:])
        super().__init__(training=training, validation=validation, testing=testing)

    def to_directory_binary(self, path: str | Path) -> None:
        """Save the data set, except to PyKEEN's automatic cache.

        Read from there, ``007`` would become 7 and ``NA`` would be lost, and a changed file would go unnoticed.
        """
        if Path(path).parts[:-3] != PYKEEN_DATASETS.parts or Path(path).parent.name != "cache":
            super().to_directory_binary(path)


def relabel_triples(
    triples: Triples, entities: Sequence[str], relations: Sequence[str], factory: TriplesFactory
) -> Triples:
    """Convert triples with these labels to a factory's ids, and drop those with a label that it lacks."""
    entity_ids = np.array([factory.entity_to_id.get(label, -1) for label in entities])
    relation_ids = np.array([factory.relation_to_id.get(label, -1) for label in relations])
    converted = np.stack([entity_ids[triples[:, 0]], relation_ids[triples[:, 1]], entity_ids[triples[:, 2]]], axis=1)
    return converted[(converted >= 0).all(axis=1)]


def select_target_triples(dataset: Dataset, target_relations: Sequence[str]) -> Dataset:
    """Return ``dataset`` with only the target relations, if there are any, in its validation and test splits."""
    if not target_relations:
        return dataset
    ids = torch.tensor(resolve_relation_ids(dataset.training, target_relations))
    held_out = {
        name: copy_factory(factory, factory.mapped_triples[torch.isin(factory.mapped_triples[:, 1], ids)])
        for name, factory in dataset.factory_dict.items()
        if name != "training"
    }
    if not held_out["testing"].num_triples:
        raise ArgumentError(f"No test triple has one of the `target_relations` {list(target_relations)}.")
    return EagerDataset(training=dataset.training, **held_out)
