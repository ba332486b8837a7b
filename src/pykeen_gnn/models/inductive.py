"""The family of models that propagate from the query, and so take any graph."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import torch
from pykeen.evaluation import Evaluator
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import InductiveMode
from torch import Tensor

from ..errors import ArgumentError
from ..explanations import Explanation
from ..explanations.search import TraversedEdge
from ..graph import check_ids
from ..labels import Labels
from ..nn.modes import evaluation_mode
from ..pykeen_internals import find_stock_filter_triples
from ..validation import check_positive, resolve_choice
from .base import DirectedModel
from .explain import FoundPaths, explain_answer
from .fact_graph import FactGraph

_INDUCTIVE_EVALUATOR = 'evaluator="indexed", evaluator_kwargs=dict(mode="testing")'
_MISSING_MODE = (
    f"This model has two graphs. Take one with with_graph, or name a mode. In pipeline, pass {_INDUCTIVE_EVALUATOR}."
)


class InductiveModel(DirectedModel, ABC):
    """A model without parameters for any entity. A subclass implements :meth:`score_queries`.

    :param triples_factory: the training triples, which are the graph
    :param max_degree: the most edges that are followed from one entity. A hub keeps a fixed sample, in which each
        relation keeps its proportion of the edges.
    :param inference_factory: the graph for ``mode="validation"`` and ``mode="testing"``. In ``pipeline`` it needs
        ``evaluator="indexed"``, which filters by that graph. Any other filtered evaluator raises ``ValueError``.
    :param kwargs: ``loss``, ``loss_kwargs``, ``predict_with_sigmoid`` and ``random_seed``
    """

    is_inductive: ClassVar[bool] = True
    training_mode: ClassVar[InductiveMode | None] = "training"
    reciprocal = True

    def __init__(
        self,
        *,
        triples_factory: CoreTriplesFactory,
        max_degree: int | None = None,
        inference_factory: CoreTriplesFactory | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(triples_factory=triples_factory, **kwargs)
        check_positive(max_degree=max_degree)
        self.max_degree = max_degree
        self._copy_labels(triples_factory)
        #: The relations that have parameters: their ids by label, or their number. Other graphs are matched to them.
        self.trained_relations = self.relation_to_id or self.num_real_relations
        used_ids = set(triples_factory.mapped_triples[:, 1].unique().tolist())
        self._used_relations = frozenset(str(key) for key, i in (self.relation_to_id or {}).items() if i in used_ids)
        self.facts = self._create_fact_graph(triples_factory)
        self.inference_facts = None if inference_factory is None else self._create_fact_graph(inference_factory)
        self.scored_sides = set()

    @abstractmethod
    def score_queries(self, facts: FactGraph, queries: Tensor, candidates: Tensor | None) -> Tensor:
        """Score the answers to queries. In training, a query must not see the edges that state its answers.

        :param facts: the graph
        :param queries: shape (B, 2): an entity of the graph, and one of the model's directed relations
        :param candidates: shape (B, k), or ``None`` for all entities
        :return: a new tensor of shape (B, k)
        """

    def _create_fact_graph(self, triples_factory: CoreTriplesFactory) -> FactGraph:
        return FactGraph(triples_factory, None if self.takes_new_relations else self.trained_relations, self.max_degree)

    def find_paths(self, facts: FactGraph, query: Tensor, answer: int) -> FoundPaths:
        """Return the paths behind the answer to a query of shape (2,). A class with ``has_own_paths`` implements it."""
        raise ArgumentError(f"{type(self).__name__} ranks no paths. pykeen_gnn.explain gives evidence from the graph.")

    def explain(
        self,
        head: str | int,
        relation: str | int,
        tail: str | int,
        *,
        side: str = "tail",
        top: int = 5,
        known: Tensor | None = None,
    ) -> Explanation:
        """Return the strongest paths by which a query reaches an answer. Strings are labels, and integers are ids.

        :param side: which end of the triple is the answer: ``tail`` or ``head``
        :param top: the maximum number of paths
        :param known: shape (n, 3), the triples whose answers the rank leaves out; by default the graph's
        """
        facts = self.get_single_fact_graph()
        own_ids = {matched: own for own, matched in enumerate(facts.relation_ids.tolist())}

        def convert_edges(edges: Iterable[TraversedEdge]) -> tuple[TraversedEdge, ...]:
            return tuple(x._replace(relation=2 * own_ids[x.relation // 2] + x.relation % 2) for x in edges)

        def find_own_paths(source: int, directed: int, answer: int) -> FoundPaths:
            with evaluation_mode(self):
                found = self.find_paths(
                    facts, facts.queries(torch.tensor([source]), torch.tensor([directed]))[0], answer
                )
            paths = (path._replace(edges=convert_edges(path.edges)) for path in found.paths)
            return found._replace(paths=paths, subgraph=convert_edges(found.subgraph))

        labels = (
            Labels("entity", self.entity_to_id, self.num_entities),
            Labels("relation", self.relation_to_id, self.num_real_relations),
        )
        known = facts.triples if known is None else known
        return explain_answer(find_own_paths, labels, (head, relation, tail), side, top, known)

    def get_fact_graph(self, mode: InductiveMode | None) -> FactGraph:
        """Return the graph of one of PyKEEN's modes."""
        if self.inference_facts is None:
            if mode not in (None, "training"):
                raise ArgumentError(
                    f"This model has one graph, so leave out mode={mode!r}, or give an inference_factory."
                )
            return self.facts
        if mode is None and not self.training:
            raise ArgumentError(_MISSING_MODE)
        others = dict.fromkeys(("validation", "testing"), self.inference_facts)
        return resolve_choice("mode", mode or "training", {"training": self.facts, **others})

    def check_evaluator(self, evaluator: Evaluator, training_triples: Tensor) -> None:
        """Raise ArgumentError unless ``evaluator`` is correct with ``training_triples`` among its filter triples."""
        if self.inference_facts is not None and evaluator.mode is None:
            raise ArgumentError(_MISSING_MODE)
        is_filtered = evaluator.filtered or evaluator.requires_positive_mask
        if is_filtered and not getattr(evaluator, "filters_inference_graph", False):
            self._check_filter(self.get_fact_graph(evaluator.mode or "training"), training_triples)

    def _check_filter(self, facts: FactGraph, filter_triples: Tensor | Sequence[Tensor] | None) -> None:
        """Raise ArgumentError if the training triples filter the ranks on another graph."""
        parts = [filter_triples] if isinstance(filter_triples, Tensor) else filter_triples or ()
        training = self.facts.triples
        has_training = any(x.shape == training.shape and torch.equal(x.to(training.device), training) for x in parts)
        if has_training and not torch.equal(facts.triples, training):
            raise ArgumentError(
                "This evaluator would filter ranks on the inference graph by the training triples, whose ids denote "
                f"other entities. In pipeline, pass {_INDUCTIVE_EVALUATOR}. Elsewhere, use IndexedRankBasedEvaluator, "
                "or replace the training triples in additional_filter_triples by those of inference_factory."
            )

    def get_single_fact_graph(self) -> FactGraph:
        """Return the graph, for a caller that takes no mode."""
        if self.inference_facts is not None:
            raise ArgumentError("This model has two graphs. Take one with with_graph.")
        return self.facts

    def _count_relations(self, mode: InductiveMode | None) -> int:
        return len(self.get_fact_graph(mode).relation_ids)

    def with_graph(self, triples_factory: CoreTriplesFactory) -> Self:
        """Return a model that shares these weights, and takes and answers queries in another factory's ids.

        Its entities may all be new. Unless the model ``takes_new_relations``, its relations are matched by label, and
        one that training lacked is an error.
        """
        facts = self._create_fact_graph(triples_factory).to(self.device)
        shared = {id(part): part for part in (*self.parameters(), self.trained_relations)}
        dropped = {id(part): None for part in (self.facts, self.inference_facts, self.entity_to_id)}
        model = copy.deepcopy(self, shared | dropped)
        model.facts, model.use_inverse_triples = facts, triples_factory.create_inverse_triples
        model.num_entities, model.num_relations = triples_factory.num_entities, triples_factory.num_relations
        model._copy_labels(triples_factory)
        return model

    def get_transferred_relations(self) -> frozenset[str]:
        """Return the labels of the relations that occur in the constructor's graph."""
        return self._used_relations

    def get_graph_triples(self) -> Tensor:
        """Return the training graph's triples."""
        return self.facts.triples.cpu()

    def get_filter_triples(self, mode: InductiveMode | None, triples: list[Tensor] | None) -> list[Tensor] | None:
        """On the inference graph, replace the training triples, which ``pipeline`` always passes, by that graph's."""
        facts = self.eval().get_fact_graph(mode)
        if facts is self.facts:
            return triples
        training = self.get_graph_triples()
        return [*(x for x in triples or () if not torch.equal(x.cpu(), training)), facts.triples.cpu()]

    def _score_entities(
        self,
        query_entities: Tensor,
        relations: Tensor,
        heads: bool,
        candidates: Tensor | None,
        slice_size: int | None,
        mode: InductiveMode | None,
    ) -> Tensor:
        facts = self.get_fact_graph(mode)
        if facts is not self.facts:
            self._check_filter(facts, find_stock_filter_triples(self))
        if candidates is not None:
            check_ids(candidates, facts.num_entities)
            candidates = candidates.to(facts.triples.device).expand(len(query_entities), -1)
        return self.score_queries(facts, facts.queries(query_entities, relations), candidates)

    def _score_triples(self, heads: Tensor, relations: Tensor, tails: Tensor, mode: InductiveMode | None) -> Tensor:
        h, r, t = torch.broadcast_tensors(heads, relations, tails)
        return self._score_entities(h.flatten(), r.flatten(), False, t.reshape(-1, 1), None, mode).view(h.shape)

    def _get_entity_len(self, *, mode: InductiveMode | None) -> int:
        return self.get_fact_graph(mode).num_entities

    def collect_regularization_term(self) -> float:
        """Return 0. These models are regularized through the optimizer's weight decay."""
        return 0.0
