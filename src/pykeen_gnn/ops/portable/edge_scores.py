"""A dot product for each edge, in bounded chunks."""

from torch import Tensor

from .chunks import iterate_edge_chunks
from .precision import run_in_float32


@run_in_float32
def edge_scores(x: Tensor, blocks: Tensor, y: Tensor, offsets: Tensor, table: Tensor) -> Tensor:
    """Return ``Σ_ij ⟨y[target, i], blocks[type, i, j] ⊙ x[source, j]⟩`` for edges that are sorted by target."""
    x = x.unflatten(1, (1, -1, blocks.shape[3]))
    y = y.unflatten(1, (-1, 1, blocks.shape[3]))
    out = x.new_empty(table.shape[1])
    for target, edge, relation, source in iterate_edge_chunks(offsets, table, blocks.shape[1:].numel()):
        out[edge] = blocks[relation].mul_(x[source]).mul_(y[target]).sum(dim=(1, 2, 3))
    return out
