"""The ComplEx decoder on real vectors."""

import torch
from docdata import parse_docdata
from torch import Tensor
from torch.nn.functional import pad

from .base import QueryInteraction


def _split_complex(x: Tensor) -> tuple[Tensor, ...]:
    return pad(x, (0, x.shape[-1] % 2)).unflatten(-1, (-1, 2)).unbind(dim=-1)


def _join_complex(real: Tensor, imaginary: Tensor, dimension: int) -> Tensor:
    return torch.stack([real, imaginary], dim=-1).flatten(-2)[..., :dimension]


@parse_docdata
class FastComplExInteraction(QueryInteraction):
    r"""ComplEx: :math:`\mathrm{Re} \sum_i h_i r_i \bar t_i`.

    Neighbouring coordinates are a number's real and imaginary part. At an odd dimension the last number is real.

    ---
    citation:
        author: Trouillon
        year: 2016
        link: https://arxiv.org/abs/1606.06357
    """

    def query(self, h: Tensor, r: Tensor) -> Tensor:
        """Return the complex product of h and r."""
        (a, b), (c, d) = _split_complex(h), _split_complex(r)
        return _join_complex(a * c - b * d, a * d + b * c, h.shape[-1])

    def invert(self, r: Tensor) -> Tensor:
        """Return the conjugate of r."""
        real, imaginary = _split_complex(r)
        return _join_complex(real, -imaginary, r.shape[-1])

    def relation_query(self, h: Tensor, t: Tensor) -> Tensor:
        """Return the product of t and the conjugate of h."""
        return self.query(t, self.invert(h))
