"""The entities within some hops of each query's source."""

from typing import NamedTuple

import torch
from torch import Tensor


class Balls(NamedTuple):
    """A *row* for each (query, entity) pair within a radius, numbered by distance, then by query, then by entity.

    The rows of a smaller radius are therefore a prefix, and the source of query q has row q. A ball may include
    entities that are farther away.
    """

    #: Shape (queries, nodes), int32. Each pair's row, or the largest int32 if it has none.
    rows: Tensor
    #: Shape (rows,), int32. Each row's entity.
    entities: Tensor
    #: Shape ((radius + 1) · queries + 1,). Query q's rows at distance h begin at ``offsets[h · queries + q]``.
    offsets: Tensor

    @property
    def radius(self) -> int:
        """The largest distance."""
        return (len(self.offsets) - 1) // len(self.rows) - 1

    def count_rows(self) -> list[int]:
        """Return the number of rows within each radius, from 0."""
        return self.offsets[len(self.rows) :: len(self.rows)].tolist()

    def restrict(self, radius: int) -> Balls:
        """Return the balls of a smaller radius. :attr:`rows` keeps the larger numbers of the other pairs."""
        offsets = self.offsets[: (radius + 1) * len(self.rows) + 1]
        return Balls(self.rows, self.entities[: int(offsets[-1])], offsets)

    def expand_query_values(self, values: Tensor) -> Tensor:
        """Return, for each row, its query's element of ``values``."""
        counts = self.offsets.diff()
        repeated = values.repeat(len(counts) // len(values))
        return torch.repeat_interleave(repeated, counts, output_size=len(self.entities))
