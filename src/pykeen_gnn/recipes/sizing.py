"""Fitting the general default recipe to a graph."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from pykeen.datasets import Dataset
from pykeen.models import model_resolver
from pykeen.triples import CoreTriplesFactory

from ..graph.keys import find, pack
from ..labels import resolve_relation_ids
from ..models.interface import get_class_interface
from .overrides import apply_settings

#: A step encodes the whole graph whatever its batch, so batches grow with the graph, up to what still learns well.
_STEPS_PER_EPOCH, _BATCH_SIZES = 32, (64, 2048)
#: Large graphs get about this many steps, and small ones stop sooner.
_STEPS, _EPOCHS = 4000, (10, 30)
_VALIDATIONS = 10
#: AdaProp's cost is its queries. It gets one for each triple, within these bounds, unless the epochs run out first.
_QUERIES, _MOST_SPLITS = (100_000, 300_000), 80
#: The most triples that an epoch holds out, and their largest fraction. Validating is slow, so it is rarer.
_HELD_OUT, _HELD_OUT_FRACTION, _ADAPROP_VALIDATIONS = 5000, 0.1, 4
#: A query of ULTRA takes about this long on two cores for each entity that it reaches, or for this many triples.
_ROW_SECONDS, _TRIPLES_PER_ROW = 7e-7, 7
#: At that rate, the length of an epoch and of a validation of NBFNet or ULTRA, unless they would be too small.
_EPOCH_SECONDS, _MIN_EPOCH_QUERIES, _VALIDATION_SECONDS, _MIN_VALIDATION_SAMPLE = 60, 256, 8, 200
#: Fewer validation triples than this may all link new pairs by chance.
_MIN_VALIDATION_TRIPLES = 100
#: A graph is small below this many entities.
_SMALL_ENTITIES = 5000
#: A graph is large from this many entities or triples.
_LARGE_ENTITIES, _LARGE_TRIPLES = 50_000, 1_000_000
#: From this many entities, and in any large graph, an encoder trains on samples.
_SAMPLED_ENTITIES = 10_000
_SAMPLING = {"training_loop": "sampled", "batch_size": 1024, "num_negatives": 256, "fan_out": 8, "sparse_updates": True}
#: From this many entities, a run may end before it has seen them all, and a validation takes as long as much of it.
_HUGE = 300_000
#: The mean degree from which a graph is dense. Family's is 16 and CoDEx-S's 32.
#: The other two are the entities from which it is of the kinds ``large_dense`` and ``larger_dense``.
_DENSE, _LARGE_DENSE, _LARGER_DENSE = 25, 1000, 10_000
#: The mean degree at an edge's end from which a graph has hubs. WN18RR's is 19 and NELL-995's 177.
_HUBS = 100


def scale_to_graph(config: Mapping[str, Any], dataset: Dataset, targets: Sequence[str] = ()) -> dict[str, Any]:
    """Set the loop, the batch size or the fact ratio, the epochs and the validation frequency from the sizes.

    :param config: a general experiment. It may have further settings under each key of ``_KINDS``, and under
        ``targets``.
    :param targets: the target relations, if any
    """
    if config["pipeline"]["training_kwargs"].get("num_epochs") == 0:
        return dict(config["pipeline"])
    training = dataset.training
    get_settings = _SETTINGS_BY_LOOP.get(config["pipeline"]["training_loop"], lambda *_: {})
    recipe = apply_settings(config["pipeline"], get_settings(config["pipeline"], training))
    for kind, applies in _KINDS.items():
        if kind in config and applies(training):
            recipe = apply_settings(recipe, config[kind])
    query_triple_count = training.num_triples
    if targets:
        recipe = apply_settings(recipe, config.get("targets", {}))
        is_target = torch.isin(training.mapped_triples[:, 1], torch.tensor(resolve_relation_ids(training, targets)))
        query_triple_count = max(1, int(is_target.sum()))
    epochs, validations = _SIZING_BY_LOOP.get(recipe["training_loop"], _size_batches)(
        recipe, dataset, query_triple_count
    )
    recipe["training_kwargs"]["num_epochs"] = epochs
    recipe["stopper_kwargs"]["frequency"] = math.ceil(epochs / validations)
    if training.num_entities >= _HUGE:
        del recipe["stopper"], recipe["stopper_kwargs"]
    return recipe


def _size_batches(recipe: dict[str, Any], dataset: Dataset, _: int) -> tuple[int, int]:
    rows = 2 * dataset.training.num_triples
    batch_size = _clamp(2 ** round(math.log2(rows / _STEPS_PER_EPOCH)), *_BATCH_SIZES)
    # A recipe that names a batch size has it as an upper bound.
    batch_size = min(batch_size, recipe["training_kwargs"].get("batch_size", batch_size))
    recipe["training_kwargs"]["batch_size"] = batch_size
    return _clamp(_STEPS // math.ceil(rows / batch_size), *_EPOCHS), _VALIDATIONS


def _size_held_out_triples(recipe: dict[str, Any], dataset: Dataset, triple_count: int) -> tuple[int, int]:
    held_out = min(_HELD_OUT, _HELD_OUT_FRACTION * triple_count)
    recipe["training_loop_kwargs"]["fact_ratio"] = round(1 - held_out / triple_count, 7)
    if _has_only_new_pairs(dataset):
        recipe["training_loop_kwargs"]["remove_pairs"] = True
    return min(_MOST_SPLITS, math.ceil(_clamp(triple_count, *_QUERIES) / (2 * held_out))), _ADAPROP_VALIDATIONS


def estimate_query_seconds(training: CoreTriplesFactory, dimension: int) -> float:
    """Return about how long a query of NBFNet or ULTRA takes on two cores."""
    reached_fraction = 0.8 if _is_dense(training) else 0.4 if _has_hubs(training) else 0.15
    row_count = reached_fraction * (training.num_entities + training.num_triples / _TRIPLES_PER_ROW)
    return _ROW_SECONDS * row_count * (dimension / 64) ** 1.5


def _size_query_samples(recipe: dict[str, Any], dataset: Dataset, triple_count: int) -> tuple[int, int]:
    """Bound the cost of an epoch and of a validation, since a query's cost grows with the graph."""
    training, loop_kwargs = dataset.training, recipe["training_loop_kwargs"]
    query_seconds = estimate_query_seconds(training, recipe["model_kwargs"].get("embedding_dim", 64))
    if (query_count := max(_MIN_EPOCH_QUERIES, round(_EPOCH_SECONDS / (3 * query_seconds)))) < 2 * triple_count:
        loop_kwargs["queries_per_epoch"] = query_count
    validation_count = max(_MIN_VALIDATION_SAMPLE, round(_VALIDATION_SECONDS / (2 * query_seconds)))
    if validation_count < triple_count:
        loop_kwargs["max_validation_triples"] = validation_count
    if _has_only_new_pairs(dataset):
        loop_kwargs["remove_pairs"] = True
    return (epochs := recipe["training_kwargs"]["num_epochs"]), epochs


#: Each also takes the number of triples that an inductive model's queries come from. It changes the recipe, and
#: returns the numbers of epochs and of validations.
_SIZING_BY_LOOP = {"adaprop": _size_held_out_triples, "nbfnet": _size_query_samples}


def _is_large(training: CoreTriplesFactory) -> bool:
    return training.num_triples >= _LARGE_TRIPLES or training.num_entities >= _LARGE_ENTITIES


def _is_dense(training: CoreTriplesFactory) -> bool:
    return 2 * training.num_triples >= _DENSE * training.num_entities


def _has_hubs(training: CoreTriplesFactory) -> bool:
    degrees = training.mapped_triples[:, ::2].flatten().bincount()
    return bool(degrees.square().sum() >= _HUBS * degrees.sum())


#: The kinds of graph for which a general recipe may have further settings. A later kind's replace an earlier one's.
_KINDS: dict[str, Callable[[CoreTriplesFactory], bool]] = {
    "small": lambda x: x.num_entities < _SMALL_ENTITIES,
    "large": _is_large,
    "hubs": lambda x: _is_large(x) and not _is_dense(x) and _has_hubs(x),
    "dense": _is_dense,
    "large_dense": lambda x: _is_dense(x) and x.num_entities >= _LARGE_DENSE,
    "larger_dense": lambda x: _is_dense(x) and x.num_entities >= _LARGER_DENSE,
    "huge": lambda x: x.num_entities >= _HUGE,
}


def _has_only_new_pairs(dataset: Dataset) -> bool:
    """Return whether no validation triple links two entities that training links, as in FB15k-237."""
    if dataset.validation is None or dataset.validation.num_triples < _MIN_VALIDATION_TRIPLES:
        return False
    ends = (part.mapped_triples[:, ::2] for part in (dataset.validation, dataset.training))
    validation_keys, training_keys = (pack(*pairs.aminmax(dim=1)) for pairs in ends)
    return not find(validation_keys.unique(), training_keys)[1].any()


def _get_sampling_settings(_: Mapping[str, Any], training: CoreTriplesFactory) -> Mapping[str, Any]:
    return _SAMPLING if _is_large(training) or training.num_entities >= _SAMPLED_ENTITIES else {}


def _get_sparse_settings(recipe: Mapping[str, Any], training: CoreTriplesFactory) -> Mapping[str, Any]:
    interface = get_class_interface(model_resolver.lookup(recipe["model"]))
    return {"sparse_updates": interface.supports_sparse_updates} if _is_large(training) else {}


#: Each returns the settings that a loop needs on a graph of this size.
_SETTINGS_BY_LOOP = {"one_to_all": _get_sampling_settings, "sampled": _get_sparse_settings}


def _clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)
