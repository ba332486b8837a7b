"""The baseline that any model should beat."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import torch
from pykeen.triples import CoreTriplesFactory
from pykeen.utils import NoRandomSeedNecessary
from torch import Tensor, nn

from ..graph import add_inverse_edges, expand_ranges
from ..graph.keys import pack, unpack
from ..validation import check_keys
from .arguments import PYKEEN_KEYS
from .fact_graph import FactGraph
from .inductive import InductiveModel

#: What is added to each degree.
_SMOOTHING = 0.1


class Popularity(InductiveModel):
    """Scores an answer by the logarithm of its degree within the relation, whatever the query's entity.

    It needs no training, which could learn only a factor that changes no rank.
    It is close to PyKEEN's ``MarginalDistributionBaseline`` with the relation's margin, but can be saved and compared.

    ---
    citation:
        author: Berrendorf
        year: 2021
        link: https://github.com/pykeen/pykeen/pull/514
    """

    recipe_name: ClassVar[str | None] = "Popularity"
    takes_new_relations: ClassVar[bool] = True
    hpo_default: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, *, triples_factory: CoreTriplesFactory, **kwargs) -> None:  # type: ignore[no-untyped-def] # noqa: ANN003
        check_keys("Popularity", kwargs, ["inference_factory", *PYKEEN_KEYS])
        super().__init__(triples_factory=triples_factory, **kwargs)
        self.log_scale = nn.Parameter(torch.zeros(()))

    @classmethod
    def create_baseline(cls, triples_factory: CoreTriplesFactory) -> Self:
        """Return the model for a graph, without touching any random generator."""
        return cls(triples_factory=triples_factory, random_seed=NoRandomSeedNecessary).eval()

    def is_usable_untrained(self) -> bool:
        """Return True."""
        return True

    def score_queries(self, facts: FactGraph, queries: Tensor, candidates: Tensor | None) -> Tensor:
        """Look up the degrees."""
        roles, entities, log_degrees = facts.derive("popularity", _count_answers)
        starts = torch.searchsorted(roles, queries[:, 1].contiguous())
        counts = torch.searchsorted(roles, queries[:, 1].contiguous(), right=True) - starts
        indices = expand_ranges(starts, counts)
        scores = self.log_scale.new_zeros(len(queries), facts.num_entities)
        scores[torch.repeat_interleave(counts), entities[indices]] = log_degrees[indices].to(scores.dtype)
        return (scores if candidates is None else scores.gather(1, candidates)).mul_(self.log_scale.exp())

    def _reset_parameters_(self) -> None:
        nn.init.zeros_(self.log_scale)


def _count_answers(facts: FactGraph) -> tuple[Tensor, ...]:
    """Return the sorted (role, entity) pairs that occur, and their scores. All others score 0."""
    _, roles, answers = add_inverse_edges(facts.triples).T
    keys, counts = pack(roles, answers).unique(return_counts=True)
    return *unpack(keys), (counts / _SMOOTHING).log1p()
