"""Which triples a run trains on and validates on."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from pykeen.triples import CoreTriplesFactory
from torch import Tensor

from ..errors import ArgumentError
from ..labels import resolve_relation_ids

#: For a model with an embedding per entity, target triples are repeated up to this fraction, at most this often.
_TARGET_FRACTION, _MAX_REPEATS = 0.1, 8


def _replace_triples(factory: CoreTriplesFactory, triples: Tensor) -> CoreTriplesFactory:
    other = copy.copy(factory)
    other.mapped_triples = triples
    return other


def _find_targets(factory: CoreTriplesFactory, target_relations: Sequence[str | int], split: str) -> Tensor:
    is_target = torch.isin(factory.mapped_triples[:, 1], torch.tensor(resolve_relation_ids(factory, target_relations)))
    if not is_target.any():
        raise ArgumentError(f"No {split} triple has one of the `target_relations` {list(target_relations)}.")
    return is_target


def select_training_triples(
    factory: CoreTriplesFactory, target_relations: Sequence[str | int], *, is_inductive: bool
) -> CoreTriplesFactory:
    """Return the triples from which queries are made.

    An inductive model reads the other relations from its graph, so it trains on the targets alone. Any other model
    learns its embeddings from all triples, among which the targets are repeated.
    """
    if not target_relations:
        return factory
    triples = factory.mapped_triples
    targets = triples[_find_targets(factory, target_relations, "training")]
    if is_inductive:
        return _replace_triples(factory, targets)
    repeats = min(_MAX_REPEATS, int(_TARGET_FRACTION * len(triples) / len(targets)))
    return _replace_triples(factory, torch.cat([triples, targets.repeat(max(0, repeats - 1), 1)]))


@contextmanager
def restrict_validation(stopper: Any, target_relations: Sequence[str | int], max_count: int | None) -> Iterator[None]:
    """For a while, let a stopper evaluate only the target relations, and a fixed sample of at most ``max_count``."""
    factory = getattr(stopper, "evaluation_triples_factory", None)
    if factory is None:
        yield
        return
    triples = factory.mapped_triples
    if target_relations:
        triples = triples[_find_targets(factory, target_relations, "validation")]
    if max_count is not None and len(triples) > max_count:
        triples = triples[torch.randperm(len(triples), generator=torch.Generator().manual_seed(0))[:max_count]]
    stopper.evaluation_triples_factory = _replace_triples(factory, triples)
    try:
        yield
    finally:
        stopper.evaluation_triples_factory = factory
