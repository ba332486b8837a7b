"""The DistMult decoder."""

from docdata import parse_docdata
from torch import Tensor

from .base import QueryInteraction


@parse_docdata
class FastDistMultInteraction(QueryInteraction):
    r"""DistMult: :math:`\sum_i h_i r_i t_i`.

    ---
    citation:
        author: Yang
        year: 2014
        link: https://arxiv.org/abs/1412.6575
    """

    def query(self, h: Tensor, r: Tensor) -> Tensor:
        """Return h ⊙ r."""
        return h * r

    def invert(self, r: Tensor) -> Tensor:
        """Return r: the score is symmetric."""
        return r

    def relation_query(self, h: Tensor, t: Tensor) -> Tensor:
        """Return h ⊙ t."""
        return h * t
