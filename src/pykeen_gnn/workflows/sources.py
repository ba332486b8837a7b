"""Converting each form in which a user can pass a trained model to a run."""

import logging
import os
from typing import Any

import torch
from pykeen.datasets import Dataset, dataset_resolver, get_dataset
from pykeen.datasets.base import EagerDataset
from pykeen.datasets.inductive import InductiveDataset
from pykeen.models import Model
from pykeen.pipeline import PipelineResult
from pykeen.triples import CoreTriplesFactory, TriplesFactory

from ..datasets.inference import get_inference_dataset, with_inference_dataset
from ..datasets.splits import copy_factory
from ..errors import ArgumentError
from ..models import get_interface
from ..models.interface import require_inductive
from ..ops import resolve_device_name
from ..storage.run import Run, get_registered_run
from ..storage.serialization import read_run
from ..validation import to_path

logger = logging.getLogger(__name__)

#: What a source begins with that names published weights.
PRETRAINED_PREFIX = "pretrained:"

#: A saved model's directory, a run, a ``pipeline`` result, or a model.
type ModelSource = str | os.PathLike[str] | Run | PipelineResult | Model
#: The data that a model was trained on.
type ModelData = Dataset | InductiveDataset | CoreTriplesFactory | None


def is_pretrained(source: object) -> bool:
    """Return whether a source names published weights."""
    return isinstance(source, str) and source.startswith(PRETRAINED_PREFIX)


def load_run(source: ModelSource, data: ModelData = None) -> Run:
    """Return a model with all that is known of its data, or with ``data`` instead."""
    if is_pretrained(source):
        raise ArgumentError(f"{source} has no data. To evaluate it, train the model ULTRA for 0 `epochs`.")
    if isinstance(source, str | os.PathLike):
        run = read_run(to_path(source))
    elif isinstance(source, Run):
        run = source
    elif isinstance(source, PipelineResult):
        dataset = _reload_dataset(source) if data is None else None
        run = Run(source.model, dataset, dict(source.configuration), _get_pipeline_metrics(source))
    elif isinstance(source, Model):
        run = get_registered_run(source) or Run(source, _infer_dataset(source), {}, {"model": type(source).__name__})
    else:
        raise TypeError(f"source must be a directory, a model or a training result, got {type(source).__name__}.")
    if data is None:
        return run
    dataset = _to_dataset(data, run.model)
    label_source = source.training if isinstance(source, PipelineResult) else run.model
    _check_same_labels(run.model, label_source, dataset.training)
    return run._replace(dataset=dataset)


def load_run_on_device(source: ModelSource, device_name: str | None) -> Run:
    """Return a run with its model on a device. By default a saved model moves to any GPU, and others stay."""
    if device_name is None and not isinstance(source, str | os.PathLike):
        return load_run(source)
    device = resolve_device_name(device_name)
    run = load_run(source)
    return run._replace(model=run.model.to(device))


def lacks_splits(run: Run) -> bool:
    """Return whether a run has only its training triples, although its data set may have had others."""
    has_test_triples = run.dataset.testing.num_triples or get_inference_dataset(run.dataset) is not None
    return not has_test_triples and "valid" not in run.metrics


def _to_dataset(data: ModelData, model: Model) -> Dataset:
    if isinstance(data, Dataset):
        return data
    if isinstance(data, CoreTriplesFactory):
        return create_training_only_dataset(data)
    if not isinstance(data, InductiveDataset):
        raise TypeError(f"data must be a PyKEEN data set or triples factory, got {type(data).__name__}.")
    require_inductive(type(model))
    inference_dataset = EagerDataset(data.inductive_inference, data.inductive_testing, data.inductive_validation)
    return with_inference_dataset(create_training_only_dataset(data.transductive_training), inference_dataset)


def _check_same_labels(model: Model, label_source: Any, training: CoreTriplesFactory) -> None:
    is_same = (training.num_entities, training.real_num_relations) == (model.num_entities, model.num_real_relations)
    for name in ("entity_to_id", "relation_to_id"):
        expected = getattr(label_source, name, None)
        actual = getattr(training, name, None)
        is_same &= not (expected and actual) or expected == actual
    if not is_same:
        raise ArgumentError("data has other entities or relations than the model was trained on.")


def create_training_only_dataset(training: CoreTriplesFactory) -> Dataset:
    """Return a data set with empty validation and test splits."""
    empty = copy_factory(training, training.mapped_triples[:0])
    return EagerDataset(training=training, validation=empty, testing=empty)


def _infer_dataset(model: Model) -> Dataset:
    """Return the labels and triples that a model holds itself, or the most complete data set of a mixture's members."""
    if members := get_interface(model).get_members():
        datasets = [load_run(member).dataset for member in members]
        return max(datasets, key=lambda x: (x.testing.num_triples, x.training.num_triples))
    triples = get_interface(model).get_graph_triples()
    if getattr(model, "entity_to_id", None) is None:
        return create_training_only_dataset(CoreTriplesFactory(triples, model.num_entities, model.num_real_relations))
    return create_training_only_dataset(TriplesFactory(triples, model.entity_to_id, model.relation_to_id))


def _reload_dataset(result: PipelineResult) -> Dataset:
    """Read the data set again if the result names it, since a result holds only the training triples."""
    name = result.configuration.get("dataset")
    if isinstance(name, str) and dataset_resolver.normalize(name) in dataset_resolver.lookup_dict:
        try:
            named = get_dataset(dataset=name, dataset_kwargs=result.configuration.get("dataset_kwargs"))
            if torch.equal(named.training.mapped_triples, result.training.mapped_triples):
                return EagerDataset(training=result.training, validation=named.validation, testing=named.testing)
        except (OSError, TypeError, ValueError) as error:
            logger.info("Could not read %s again: %s", name, error)
    return create_training_only_dataset(result.training)


def _get_pipeline_metrics(result: PipelineResult) -> dict[str, Any]:
    return {
        "pipeline": {name: float(value) for name, value in result.metric_results.to_flat_dict().items()},
        "model": type(result.model).__name__,
        "seed": int(result.random_seed),
        "epochs": len(result.losses),
        "train_seconds": round(result.train_seconds, 1),
    }
