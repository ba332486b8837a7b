"""Which edges leave an inductive model's graph while a triple is a training query."""

import torch
from pykeen.triples import CoreTriplesFactory
from torch import Tensor

from ..graph.keys import pack
from ..models import InductiveModel
from ..models.fact_graph import FactGraph


class QueryTriples:
    """The distinct triples that a loop trains on, matched to a graph's.

    :param facts: the model's graph
    :param triples: shape (triples, 3). The graph may lack some.
    :param remove_pairs: whether every edge between a query's two entities leaves the graph
    """

    def __init__(self, facts: FactGraph, triples: Tensor, *, remove_pairs: bool) -> None:
        self.facts = facts
        fact_count = len(facts.triples)
        #: The distinct triples of both. An *id* is a row of it.
        self.triples, ids = _number_rows(torch.cat([facts.triples, triples]))
        self.query_ids = ids[fact_count:].unique()
        #: For each of :attr:`query_ids`, whether the graph has it.
        self.is_fact = torch.isin(self.query_ids, ids[:fact_count])
        # Triples of one group leave the graph together.
        self._groups = torch.arange(len(self.triples), device=ids.device)
        if remove_pairs:
            self._groups = _number_rows(self.triples[:, ::2].sort(dim=1).values)[1]
        self._fact_groups = self._groups[ids[:fact_count]]

    @classmethod
    def from_factory(
        cls, model: InductiveModel, mode: str | None, factory: CoreTriplesFactory, *, remove_pairs: bool
    ) -> QueryTriples:
        """Match a factory to the model's graph for ``mode``."""
        facts = model.get_fact_graph(mode or "training")
        # PyKEEN's validation-loss callback passes triples of the inference graph, and names no mode.
        if factory.num_entities != facts.num_entities and model.inference_facts is not None:
            facts = model.inference_facts
        return cls(facts, facts.check_triples(factory.mapped_triples), remove_pairs=remove_pairs)

    def find_visible_facts(self, query_ids: Tensor) -> Tensor:
        """Return, for each of the graph's triples, whether it stays while these triples are queries."""
        is_visible = torch.ones_like(self._groups, dtype=torch.bool).index_fill_(0, self._groups[query_ids], False)
        return is_visible.index_select(0, self._fact_groups)


def _number_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return the distinct rows, and each row's index among them. ``unique(dim=0)`` would compare rows one by one."""
    ids = torch.zeros_like(rows[:, 0])
    for column in rows.unbind(dim=1):
        keys, ids = pack(ids, column).unique(return_inverse=True)
    return rows.new_empty(len(keys), rows.shape[1]).index_copy_(0, ids, rows), ids
