"""An encoder's result, as scoring reads it."""

from collections.abc import Sequence

from torch import Tensor

from ..errors import ArgumentError
from ..graph.keys import find
from ..ops import with_dense_gradient
from .cache import Watch


class Encoded:
    """The embeddings of nodes and directed relations. Do not write to them.

    :param x: shape (N, d)
    :param z: shape (2R, d)
    :param watch: is called with every tensor that is kept
    """

    def __init__(self, x: Tensor, z: Tensor, watch: Watch) -> None:
        self._tables = [with_dense_gradient(x)]
        self.relations = z
        watch(self._tables[0], z)

    def get_table(self) -> Tensor:
        """Return the embeddings of all nodes, for the ops ``lookup`` and ``get_full_table``."""
        return self._tables[0]

    def get_partial_table(self, *nodes: Tensor) -> tuple[Tensor, Sequence[Tensor]]:
        """Return such a table that has at least these nodes, and their rows in it."""
        return self.get_table(), nodes


class EncodedPart(Encoded):
    """The embeddings of some nodes only.

    :param nodes: sorted and distinct, one for each row of ``x``
    """

    def __init__(self, nodes: Tensor, x: Tensor, z: Tensor, watch: Watch) -> None:
        super().__init__(x, z, watch)
        self._nodes = nodes

    def get_table(self) -> Tensor:
        """Raise ArgumentError: the full embedding table is unavailable when fan_out is set."""
        raise ArgumentError("Only a sample of the entities is encoded, but this model reads all. Leave out fan_out.")

    def get_partial_table(self, *nodes: Tensor) -> tuple[Tensor, Sequence[Tensor]]:
        """Return the table, and the rows of nodes that it has."""
        indices = [find(self._nodes, ids) for ids in nodes]
        if not all(found.all() for _, found in indices):
            return self.get_table(), nodes
        return self._tables[0], [rows for rows, _ in indices]
