"""Checks that the data of a training run has the model's ids and belongs to its graph."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from pykeen.models import Model
from pykeen.training.callbacks import EvaluationLossTrainingCallback
from pykeen.triples import CoreTriplesFactory
from torch import Tensor

from ..errors import DataError
from ..graph.keys import find, pack
from ..labels import stringify_labels
from ..pykeen_internals import find_pipeline_call
from ..representations import GraphEncoding

_LABEL_MAPS = ("entity_to_id", "relation_to_id")
_ID_REMEDY = (
    "Build it with the model's ids: TriplesFactory.from_labeled_triples(triples, "
    "entity_to_id=model.entity_to_id, relation_to_id=model.relation_to_id, compact_id=False)."
)


def check_labels(reference: Any, factory: CoreTriplesFactory, name: str) -> None:
    """Raise DataError if a label of ``factory`` has another id, or none, in the label maps of ``reference``."""
    for map_name in _LABEL_MAPS:
        expected, actual = (getattr(x, map_name, None) for x in (reference, factory))
        if not expected or not actual or expected is actual or expected == actual:
            continue
        expected = stringify_labels(expected)
        for label, index in stringify_labels(actual).items():
            if expected.get(label) != index:
                model_id = f"maps it to {expected[label]}" if label in expected else "lacks it"
                raise DataError(
                    f"{name}.{map_name} maps {label!r} to {index}, but the model's {model_id}. {_get_remedy(reference)}"
                )


def _get_remedy(reference: Any) -> str:
    if not isinstance(reference, Model):
        return "Build it with the entity_to_id and relation_to_id of the training factory."
    if getattr(reference, "is_inductive", False):
        return f"{_ID_REMEDY} For another graph, use model.with_graph(triples_factory)."
    return _ID_REMEDY


def check_id_space(model: Model, factory: CoreTriplesFactory, fallback: CoreTriplesFactory | None = None) -> None:
    """Raise DataError unless ``factory`` has the model's ids. ``fallback`` has the labels of a model without any."""
    reference = _get_label_source(model, fallback)
    check_labels(reference, factory, "triples_factory")
    expected, actual = (
        (model.num_entities, model.num_real_relations),
        (factory.num_entities, factory.real_num_relations),
    )
    if actual != expected:
        raise DataError(
            f"triples_factory has (entities, relations) = {actual}, but the model has {expected}. "
            f"{_get_remedy(reference)}"
        )


def _get_label_source(model: Model, fallback: CoreTriplesFactory | None) -> Any:
    return model if getattr(model, "entity_to_id", None) else fallback


def count_missing_triples(triples: Tensor, graph_triples: Tensor) -> int:
    """Return how many rows of ``triples`` are not rows of ``graph_triples``."""
    triples = triples.to(graph_triples.device)
    if not len(triples) or torch.equal(triples, graph_triples):
        return 0
    if not len(graph_triples):
        return len(triples)
    both = torch.cat([triples, graph_triples])
    keys = pack(pack(both[:, 0], both[:, 1]).unique(return_inverse=True)[1], both[:, 2])
    return int((~find(keys[len(triples) :].unique(), keys[: len(triples)])[1]).sum())


def _get_graph_triples(model: Any, mode: str | None) -> list[Tensor]:
    if getattr(model, "is_inductive", False):
        return [model.get_fact_graph(mode or "training").triples]
    trained = set(model.get_grad_params())  # a mixture's members are frozen, and may each have another graph
    encodings = (x for x in model.modules() if isinstance(x, GraphEncoding))
    return [x.triples for x in encodings if not trained.isdisjoint(x.parameters())]


def check_training_data(
    model: Model,
    factory: CoreTriplesFactory,
    *,
    mode: str | None = None,
    stopper: Any = None,
    callbacks: Iterable[Any] = (),
    fallback: CoreTriplesFactory | None = None,
) -> None:
    """Raise DataError if a run would train or evaluate on other ids than the model's, or train outside its graph.

    :param model: any PyKEEN model
    :param factory: the training triples. They may be a subset of the model's graph.
    :param mode: the training loop's inductive mode
    :param stopper: the run's stopper
    :param callbacks: the run's callbacks
    :param fallback: has the labels of a model without any
    """
    if mode in (None, "training"):
        check_id_space(model, factory, fallback)
    for graph_triples in _get_graph_triples(model, mode):
        if missing_count := count_missing_triples(factory.mapped_triples, graph_triples):
            raise DataError(
                f"{missing_count} of the {factory.num_triples} triples in triples_factory are not in the model's "
                "graph, so no message would pass along them. Train model.with_graph(graph), where the factory graph "
                "has all the triples, old and new."
            )
    evaluators = [getattr(stopper, "evaluator", None)]
    factories = {"stopper.evaluation_triples_factory": getattr(stopper, "evaluation_triples_factory", None)}
    for index, callback in enumerate(callbacks):
        if isinstance(callback, EvaluationLossTrainingCallback):
            factories[f"callbacks[{index}].triples_factory"] = callback.triples_factory
    if (call := find_pipeline_call(model)) is not None:
        evaluators.append(call.evaluator)
        factories.update(call.evaluation_factories)
    _check_evaluation(model, factory, [x for x in evaluators if x is not None], factories, mode)


def _check_evaluation(
    model: Any, training: CoreTriplesFactory, evaluators: list[Any], factories: Mapping[str, Any], mode: str | None
) -> None:
    """Raise now the errors that a stopper or the final evaluation would cause only after training."""
    if getattr(model, "inference_facts", None) is not None:
        for evaluator in evaluators:
            model.check_evaluator(evaluator, training.mapped_triples)
    elif mode is None:  # in an inductive mode, the evaluation triples have the ids of another graph
        for name, factory in factories.items():
            check_labels(_get_label_source(model, training), factory, name)
