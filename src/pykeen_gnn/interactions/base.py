"""The shape that all our decoders have: make a query vector, then match it with entities."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from pykeen.nn.modules import Interaction
from torch import Tensor

from ..ops import matmul


class QueryInteraction(Interaction[Tensor, Tensor, Tensor], ABC):
    """An interaction of the form ``match(query(h, r), t)``, where matching is by default a dot product."""

    #: Whether :meth:`invert` exists. If not, a head query is the tail query of the inverse relation.
    invertible: ClassVar[bool] = True
    #: Whether a model gives each entity a bias by default.
    entity_bias: ClassVar[bool] = False
    #: Whether :meth:`match_all` is a matrix product, which gains from bfloat16.
    is_product: ClassVar[bool] = True
    #: How many values of its own the decoder needs for each relation. If any, ``r`` is the relation's vector and those.
    relation_parameters: int = 0

    @abstractmethod
    def query(self, h: Tensor, r: Any) -> Tensor:
        """Map vectors of shape (..., d), which broadcast, to a query of shape (..., d)."""

    def invert(self, r: Tensor) -> Tensor:
        """Return the relation vector r' with score(t, r', h) = score(h, r, t)."""
        raise NotImplementedError(f"{type(self).__name__} needs a separate embedding for the inverse relation.")

    def relation_query(self, h: Tensor, t: Tensor) -> Tensor:
        """Return what to match with relations: the p with match(p, r) = score(h, r, t). Not every decoder has one."""
        raise NotImplementedError(f"{type(self).__name__} cannot score all relations at once.")

    def match(self, query: Tensor, t: Tensor) -> Tensor:
        """Score queries against entities, both of shape (..., d), which broadcast."""
        return (query * t).sum(dim=-1)

    def match_all(self, queries: Tensor, entities: Tensor) -> Tensor:
        """Score (B, d) queries against (N, d) entities, giving a new (B, N) tensor."""
        return matmul(queries, entities.T)

    def forward(self, h: Tensor, r: Any, t: Tensor) -> Tensor:
        """Score triples of vectors of shape (..., d), which broadcast."""
        query = self.query(h, r)
        if query.ndim == t.ndim == 3 and query.shape[1] == len(t) == 1:  # how an ERModel asks for all tails
            return self.match_all(query[:, 0], t[0])
        return self.match(query, t)
