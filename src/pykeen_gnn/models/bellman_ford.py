"""What NBFNet and ULTRA share."""

from abc import ABC
from typing import ClassVar

import torch
from torch import Tensor

from ..explanations import find_gradient_paths
from ..nn import BellmanFordNetwork
from .explain import FoundPath, FoundPaths
from .fact_graph import FactGraph
from .inductive import InductiveModel


class BellmanFordModel(InductiveModel, ABC):
    """A model that propagates from the query's entity to all others.

    Train it with ``training_loop="nbfnet"``. Under any other loop, a query (s, q) sees none of s's q-edges.
    """

    has_own_paths: ClassVar[bool] = True
    scans_graph: ClassVar[bool] = True
    prefers_sorted_queries: ClassVar[bool] = True
    own_loop: ClassVar[str] = "nbfnet"

    network: BellmanFordNetwork

    def score_queries(self, facts: FactGraph, queries: Tensor, candidates: Tensor | None) -> Tensor:
        """Propagate each distinct query once."""
        return self.network(facts.get_edges(), queries, candidates, hide=self.training)

    def find_paths(self, facts: FactGraph, query: Tensor, answer: int) -> FoundPaths:
        """Rank paths by the gradient of the answer's score with respect to the weights of their edges."""
        edges = facts.get_edges()
        source, relation = query.tolist()
        with torch.no_grad():
            scores = self.network(edges, query[None])[0]
        gradients = self.network.compute_edge_gradients(edges, source, relation, answer)
        return FoundPaths("gradient", scores, map(FoundPath, find_gradient_paths(edges, gradients, source, answer)))

    def _reset_parameters_(self) -> None:
        self.network.reset_parameters()
