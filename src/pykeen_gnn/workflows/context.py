"""A trained model, with the labels and the triples of the graph that it answers on."""

import logging
from typing import Any, NamedTuple

import numpy as np
import torch
from pykeen.datasets import Dataset
from pykeen.datasets.base import EagerDataset
from pykeen.models import Model
from pykeen.utils import NoRandomSeedNecessary

from ..datasets.splits import copy_factory, create_factory, relabel_triples
from ..errors import ArgumentError
from ..files import Source, Splits, Table, encode_graph, read_triples
from ..files.features import format_examples
from ..files.identifiers import match_known_labels
from ..models import ULTRA
from ..models.interface import get_interface, require_inductive
from ..models.ultra_weights import PRETRAINED
from ..ops import resolve_device_name
from ..storage.run import Run, get_labels, get_relation_labels
from ..validation import resolve_name
from .sources import (
    PRETRAINED_PREFIX,
    ModelSource,
    create_training_only_dataset,
    is_pretrained,
    lacks_splits,
    load_run_on_device,
)

logger = logging.getLogger(__name__)


class PredictionContext(NamedTuple):
    """What a model predicts from."""

    model: Model
    #: The graph, and any validation and test triples, in the model's ids.
    dataset: Dataset
    #: For each relation, whether the model was trained on its queries. Otherwise its scores are arbitrary.
    is_relation_trained: np.ndarray
    #: For each relation, whether it is one of the run's target relations. Without any, all are.
    is_relation_target: np.ndarray
    #: The run whose calibration applies. Another graph has none.
    run: Run | None


def load_context(
    source: ModelSource,
    graph: Source,
    add_triples: Source,
    names: dict[str, str] | None,
    device: str | None,
    **reading: Any,
) -> PredictionContext:
    """Take a model's own graph, or for an inductive model another or a larger one."""
    if is_pretrained(source):
        name = resolve_name("pretrained model", str(source).removeprefix(PRETRAINED_PREFIX), PRETRAINED)
        if graph is None:
            raise ArgumentError(f"{source} has no graph of its own. Give `graph`.")
        dataset = create_training_only_dataset(create_factory(_encode_table(read_triples(graph, **reading))))
        dataset = _extend_dataset(dataset, add_triples, names, reading)
        with torch.random.fork_rng(devices=[]):
            model = ULTRA(triples_factory=dataset.training, checkpoint_path=name, random_seed=NoRandomSeedNecessary)
        return _create_context(model.to(resolve_device_name(device)), dataset, None, None)
    run = load_run_on_device(source, device)
    if graph is None and lacks_splits(run) and run.dataset.training.num_triples:
        logger.warning("Only this model's training triples are known. Save it with data= to add the other splits.")
    if graph is None and add_triples is None:
        return _create_context(run.model, run.dataset, run, run)
    require_inductive(type(run.model))
    dataset = run.dataset
    if graph is not None:
        splits = _encode_table(read_triples(graph, **reading))
        # A query may ask for a relation that this graph does not have yet.
        absent = sorted(set(get_relation_labels(run.dataset.training).texts).difference(splits.relations))
        absent = [] if get_interface(run.model).takes_new_relations else absent
        dataset = create_training_only_dataset(create_factory(splits._replace(relations=[*splits.relations, *absent])))
    dataset = _extend_dataset(dataset, add_triples, names, reading)
    return _create_context(run.model.with_graph(dataset.training), dataset, run, run if graph is None else None)


def _encode_table(table: Table) -> Splits:
    splits = encode_graph([table])
    for note in splits.notes:
        logger.warning("%s", note)
    return splits


def _create_context(model: Model, dataset: Dataset, trained: Run | None, calibrated: Run | None) -> PredictionContext:
    interface = get_interface(model)
    factory = dataset.training if trained is None or interface.takes_new_relations else trained.dataset.training
    labels, own_labels = get_relation_labels(factory).texts, get_relation_labels(dataset.training).texts
    # A model that came without its triples is taken to have seen all relations.
    seen = {labels[i] for i in factory.mapped_triples[:, 1].unique().tolist()} or set(labels)
    seen |= set() if interface.takes_new_relations else interface.get_transferred_relations()
    is_trained = np.array([label in seen for label in own_labels])
    targets = () if trained is None else trained.metrics.get("target_relations", ())
    is_target = np.array([not targets or label in targets for label in own_labels])
    if interface.is_inductive and not interface.takes_new_relations:  # it was trained on no other relation's queries
        is_trained &= is_target
    return PredictionContext(model, dataset, is_trained, is_target, calibrated)


def _extend_dataset(dataset: Dataset, source: Source, names: dict[str, str] | None, reading: dict[str, Any]) -> Dataset:
    """Return ``dataset`` with any more training triples. New labels get the next ids, so the splits keep theirs."""
    if source is None:
        return dataset
    old_entities, old_relations = get_labels(dataset.training, names)
    added = _encode_table(match_known_labels(read_triples(source, **reading), old_entities, old_relations))
    new_entities = [label for label in added.entities if label not in old_entities.ids]
    new_relations = [label for label in added.relations if label not in old_relations.ids]
    for kind, labels in (("entities", new_entities), ("relations", new_relations)):
        if labels:
            logger.warning("The added triples have %d new %s: %s.", len(labels), kind, format_examples(labels))
    entities, relations = [*old_entities.texts, *new_entities], [*old_relations.texts, *new_relations]
    splits = Splits(entities, relations, [dataset.training.mapped_triples.numpy()])
    factory = create_factory(splits)
    triples = relabel_triples(added.parts[0], added.entities, added.relations, factory)
    factory = copy_factory(factory, splits._replace(parts=[*splits.parts, triples]).merge_parts().parts[0])
    others = {name: copy_factory(factory, x.mapped_triples) for name, x in dataset.factory_dict.items()}
    return EagerDataset(**{**others, "training": factory})
