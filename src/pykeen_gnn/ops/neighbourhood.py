"""The edge sampler of R-GCN's authors."""

from torch import Tensor

from ..graph import RelationalGraph
lazy from .cpu.neighbourhood import grow_sample


def sample_neighbourhood(graph: RelationalGraph, count: int) -> Tensor:
    """Return the positions of ``count`` distinct edges, or of all, in the order in which they were drawn.

    Each draw takes one of the remaining edges at the nodes touched so far, in proportion to the number of its
    touched ends. When there is none, a random untouched node is touched. torch's generator decides, and time is
    O(nodes + edges). Since each draw depends on the last, it runs on the CPU, so ``graph`` must be there.
    """
    return grow_sample(*graph.to_bidirectional().by_source, min(count, len(graph.source)))
