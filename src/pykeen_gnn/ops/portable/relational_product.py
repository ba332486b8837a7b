"""The relational product by gathering and scattering bounded chunks of edges."""

from torch import Tensor

from .chunks import iterate_edge_chunks
from .precision import run_in_float32


@run_in_float32
def segment_product(
    left: Tensor, right: Tensor, weight: Tensor, offsets: Tensor, table: Tensor, terms: Tensor, dimension: int
) -> Tensor:
    """Return ``out[g, a] = Σ_{(e, l, r) in group g} weight[e] Σ_{(i, j) in terms[a]} left[l, i] ⊙ right[r, j]``.

    Rows of ``left``, ``right`` and the result are blocks of ``dimension`` elements, side by side.
    """
    left = left.unflatten(1, (-1, dimension))
    right = right.unflatten(1, (-1, dimension))
    out = left.new_zeros(len(offsets) - 1, len(terms) * dimension)
    for rows, edge, first, second in iterate_edge_chunks(
        offsets, table, max(left.shape[1], right.shape[1]) * dimension
    ):
        a = left.index_select(0, first)
        b = right.index_select(0, second).mul_(weight[edge, None, None])
        for block, ((i, j), *others) in zip(out.split(dimension, dim=1), terms.tolist(), strict=True):
            products = a[:, i] * b[:, j]
            for i, j in others:
                products.addcmul_(a[:, i], b[:, j])
            block.index_add_(0, rows, products)
    return out
