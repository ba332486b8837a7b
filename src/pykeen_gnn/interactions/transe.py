"""The TransE decoder."""

import torch
from docdata import parse_docdata
from torch import Tensor

from ..ops import l1_distance
from .base import QueryInteraction


@parse_docdata
class FastTransEInteraction(QueryInteraction):
    r"""TransE: :math:`\gamma - \|h + r - t\|_p`.

    :param p: the norm
    :param power_norm: whether to use the norm's p-th power
    :param gamma: an offset, which matters only to losses that read scores as logits. CompGCN's authors use 9 with
        binary cross-entropy, and 40 for ``corr``.

    ---
    citation:
        author: Bordes
        year: 2013
        link: http://papers.nips.cc/paper/5071-translating-embeddings-for-modeling-multi-relational-data.pdf
    """

    is_product = False

    def __init__(self, *, p: float = 1, power_norm: bool = False, gamma: float = 0.0) -> None:
        super().__init__()
        self.p = p
        self.power_norm = power_norm
        self.gamma = gamma

    def extra_repr(self) -> str:
        """Show the settings."""
        return f"p={self.p}, power_norm={self.power_norm}, gamma={self.gamma}"

    def query(self, h: Tensor, r: Tensor) -> Tensor:
        """Return h + r."""
        return h + r

    def invert(self, r: Tensor) -> Tensor:
        """Return -r."""
        return -r

    def relation_query(self, h: Tensor, t: Tensor) -> Tensor:
        """Return t - h."""
        return t - h

    def match(self, query: Tensor, t: Tensor) -> Tensor:
        """Score by distance."""
        return self._score(torch.linalg.vector_norm(query - t, ord=self.p, dim=-1))

    def match_all(self, queries: Tensor, entities: Tensor) -> Tensor:
        """Score by the distances of all pairs."""
        if self.p == 1:
            return l1_distance(queries, entities).neg_().add_(self.gamma)
        return self._score(torch.cdist(queries, entities, p=self.p))

    def _score(self, distance: Tensor) -> Tensor:
        return self.gamma - (distance**self.p if self.power_norm else distance)
