"""Continuing a trained model on a graph that has grown, matched by label."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from pykeen.datasets import Dataset
from pykeen.models import Model
from pykeen.triples import CoreTriplesFactory
from torch import Tensor
lazy from scipy import sparse

from ..datasets import SplitsDataset
from ..datasets.splits import relabel_triples
from ..errors import ArgumentError, DataError
from ..files.leakage import group_linked_triples
from ..graph import add_inverse_edges
from ..models import get_interface
from ..recipes.building import COMPONENT_KEYS, apply_restoring_arguments, build_model
from ..recipes.checks import uses_scheduled_loop
from ..recipes.overrides import apply_settings
from ..storage.config import get_recipe
from ..storage.run import Run, get_labels
from ..storage.weights import get_weights

logger = logging.getLogger(__name__)

#: By default a continued run has this fraction of the recipe's length, and of its learning rate.
_LENGTH_FRACTION, _RATE_FRACTION = 0.2, 0.3
#: The entities of the small models that show which axes of the weights depend on the graph.
_PROBE_ENTITIES = 3
#: Follows the indices of the training, validation and test splits.
_NO_PART = 3


def preserve_splits(dataset: SplitsDataset, previous: Run) -> SplitsDataset:
    """Move the triples that ``previous`` was trained on to training, where they cannot inflate a metric.

    In an automatic split, its held-out triples keep their split too, and triples that state one fact move together.
    """
    entities, relations = get_labels(previous.dataset.training)
    splits = dataset.splits
    triples = np.concatenate(splits.parts)
    keys, parts = splits.keys(triples), np.repeat(np.arange(3), [len(part) for part in splits.parts])
    previous_parts = np.full_like(parts, _NO_PART)
    factories = (previous.dataset.training, previous.dataset.validation, previous.dataset.testing)
    for index, factory in reversed(list(enumerate(factories[: 3 if splits.is_automatic else 1]))):
        if factory is not None:
            old = relabel_triples(factory.mapped_triples.numpy(), entities.texts, relations.texts, dataset.training)
            previous_parts[np.isin(keys, splits.keys(old))] = index
    if splits.is_automatic and (groups := group_linked_triples(triples)) is not None:
        members, offsets = groups
        previous_parts[members] = np.minimum.reduceat(previous_parts[members], offsets[:-1]).repeat(np.diff(offsets))
    if not splits.is_automatic and (moved_count := (parts > previous_parts).sum()):
        logger.warning(
            "%d validation and test triples move to training, because `from_model` has seen them.", moved_count
        )
    parts = np.where(previous_parts == _NO_PART, parts, previous_parts)
    rows = [np.flatnonzero(parts == index) for index in range(3)]
    return SplitsDataset(splits._replace(parts=[triples[x[np.unique(keys[x], return_index=True)[1]]] for x in rows]))


def get_continued_recipe(previous: Run, general: Mapping[str, Any], *, has_epochs: bool) -> dict[str, Any]:
    """Return a short recipe with the model of ``previous``.

    :param general: its general recipe for the new graph
    :param has_epochs: whether the user gives the epochs, which the first run's time limit must not cut short
    """
    recipe = dict(general)
    if "training_kwargs" in previous.recipe and uses_scheduled_loop(previous.recipe):
        recipe = {**previous.recipe, **{key: general.get(key) for key in ("dataset", "dataset_kwargs")}}
    own = get_recipe(previous.model)
    if "model_kwargs" not in previous.recipe or "training_kwargs" not in previous.recipe:
        recipe |= {key: own.get(key) for key in ("model_kwargs", *COMPONENT_KEYS)}
    recipe["dataset_kwargs"] = {
        **(recipe.get("dataset_kwargs") or {}),
        "create_inverse_triples": previous.model.use_inverse_triples,
    }
    settings: dict[str, Any] = {"continue_training": True, "validate_start": True}
    if not recipe["training_kwargs"].get("continue_training"):  # a continued run's recipe is short already
        if epochs := recipe["training_kwargs"].get("num_epochs"):
            settings["num_epochs"] = _shorten_epochs(epochs)
        if minutes := recipe["training_loop_kwargs"].get("minutes"):
            settings["minutes"] = _LENGTH_FRACTION * minutes
        if learning_rate := (recipe.get("optimizer_kwargs") or {}).get("lr"):
            settings["lr"] = _RATE_FRACTION * learning_rate
    if recipe["training_kwargs"].get("num_epochs") == 0:  # that run only evaluated its initial weights
        settings["num_epochs"] = _shorten_epochs(general["training_kwargs"].get("num_epochs") or 0)
    if has_epochs and "minutes" in recipe["training_loop_kwargs"]:
        settings["minutes"] = None
    return apply_settings(apply_restoring_arguments(recipe), settings)


def _shorten_epochs(epoch_count: int) -> int:
    return epoch_count and max(1, round(_LENGTH_FRACTION * epoch_count))


@torch.no_grad()
def transfer_weights(previous: Run, model: Model, recipe: Mapping[str, Any], training: CoreTriplesFactory) -> None:
    """Copy the weights of ``previous`` into ``model``, by label. A new label gets the mean of its neighbours'."""
    mixtures = _compute_mixtures(previous.dataset, training)
    if not (get_interface(model).is_inductive or mixtures[0][1]):
        raise DataError("The data has none of the entities of `from_model`.")
    relation_count = training.real_num_relations
    sizes = [
        (_PROBE_ENTITIES, relation_count),
        (_PROBE_ENTITIES + 1, relation_count),
        (_PROBE_ENTITIES, relation_count + 1),
    ]
    base, *probes = (_get_probe_shapes(recipe, *size) for size in sizes)
    old_weights, parameters = get_weights(previous.model), dict(model.named_parameters())
    for name, target in get_weights(model).items():
        if name not in parameters and not target.is_floating_point():
            continue  # the graph, or a count
        weight = old_weights.get(name)
        for (mixture, _), probe in zip(mixtures, probes, strict=True) if weight is not None else ():
            for axis, (size, larger) in enumerate(zip(base[name], probe[name], strict=True)):
                weight = weight if larger == size else _mix_blocks(weight, axis, larger - size, mixture)
        if weight is None or weight.shape != target.shape:
            raise ArgumentError(f"The weight {name} of `from_model` does not fit these settings and this graph.")
        target.copy_(weight)


def _get_probe_shapes(recipe: Mapping[str, Any], entity_count: int, relation_count: int) -> dict[str, torch.Size]:
    triples = torch.stack(
        [torch.zeros(relation_count).long(), torch.arange(relation_count), torch.ones(relation_count).long()], 1
    )
    with torch.random.fork_rng(devices=[]):
        model = build_model(recipe, CoreTriplesFactory(triples, entity_count, relation_count))
    return {name: x.shape for name, x in get_weights(model).items()}


def _mix_blocks(weight: Any, axis: int, block_size: int, mixture: Any) -> Tensor:
    """Apply a (new, old) matrix to an axis that begins with a block for each old id. The rest of the axis is kept."""
    moved, stop = weight.movedim(axis, 0).cpu(), block_size * mixture.shape[1]
    mixed = torch.from_numpy(mixture @ moved[:stop].reshape(mixture.shape[1], -1).numpy()).to(moved)
    return torch.cat([mixed.reshape(-1, *moved.shape[1:]), moved[stop:]]).movedim(0, axis)


def _compute_mixtures(old: Dataset, new: CoreTriplesFactory) -> list[tuple[Any, int]]:
    """Return, for the entities and the relations, a (new, old) matrix of weights and the number of shared labels.

    Entities are neighbours if a triple links them, and relations if they share an entity.
    """
    sources, roles, targets = add_inverse_edges(new.mapped_triples).numpy().T
    ones, entity_count = np.ones(len(sources), np.float32), new.num_entities
    links = sparse.csr_array((ones, (sources, targets)), shape=(entity_count, entity_count))
    incidence = sparse.csr_array((ones, (sources, roles // 2)), shape=(entity_count, new.real_num_relations)).sign()
    old_triples = old.training.mapped_triples.numpy()
    trained_ids = (old_triples[:, ::2], old_triples[:, 1])
    mixtures = []
    graphs = (links, incidence.T @ incidence)
    for old_labels, new_labels, trained, neighbours in zip(
        get_labels(old.training), get_labels(new), trained_ids, graphs, strict=True
    ):
        old_ids = np.array([old_labels.ids.get(label, -1) for label in new_labels.texts])
        is_shared = np.isin(old_ids, trained) if trained.size else old_ids >= 0
        shape = (len(old_ids), len(old_labels.texts))
        copies = sparse.csr_array(
            (np.ones(is_shared.sum(), np.float32), (is_shared.nonzero()[0], old_ids[is_shared])), shape
        )
        mixture = copies + neighbours.multiply(~is_shared[:, None]).tocsr() @ copies
        mixtures.append(
            (mixture.multiply(1 / np.maximum(mixture.sum(axis=1), 1)[:, None]).tocsr(), int(is_shared.sum()))
        )
    return mixtures
