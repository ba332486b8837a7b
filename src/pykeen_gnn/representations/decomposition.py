"""From R-GCN's ``decomposition`` arguments, ours or the built-in's, to a layer's matrices."""

import math
from collections.abc import Mapping
from typing import Any

from pykeen.nn import message_passing
from torch import Tensor, nn

from ..errors import ArgumentError
from ..graph import Edges
from ..nn import BasisWeights, BlockWeights, FullWeights
from ..validation import check_keys, check_positive, resolve_choice

_BASES, _BLOCK = message_passing.BasesDecomposition, message_passing.BlockDecomposition
_NAMES = {"bases": _BASES, "basis": _BASES, "block": _BLOCK, "full": FullWeights}


def make_weights(hint: Any, kwargs: Mapping[str, Any], *, num_relations: int, input_dim: int, output_dim: int) -> Any:
    """Build the matrices of R relations and their inverses. The sizes default as in the built-in."""
    resolver = message_passing.decomposition_resolver
    sizes = {"num_relations": 2 * num_relations, "input_dim": input_dim, "output_dim": output_dim}
    if hint is None:
        hint = _BLOCK if "num_blocks" in kwargs else _BASES
    elif isinstance(hint, str):
        hint = resolve_choice("decomposition", resolver.normalize(hint), {**resolver.lookup_dict, **_NAMES})
    if hint is _BASES:
        return BasisWeights(num_bases=_resolve_count("bases", kwargs, math.ceil(math.sqrt(num_relations))), **sizes)
    if hint is _BLOCK:
        return BlockWeights(num_blocks=_resolve_count("blocks", kwargs, math.gcd(input_dim, output_dim)), **sizes)
    if hint is FullWeights:
        if kwargs:
            raise ArgumentError(f"The full decomposition takes no {', '.join(kwargs)}.")
        return FullWeights(**sizes)
    if isinstance(hint, message_passing.Decomposition):
        return _ForeignWeights(hint, directed=False)
    return _ForeignWeights(resolver.make(hint, kwargs, **sizes), directed=True)


def _resolve_count(parts: str, kwargs: Mapping[str, Any], default: int) -> int:
    check_keys(f"a decomposition into {parts}", kwargs, [f"num_{parts}"])
    check_positive(**kwargs)
    return kwargs.get(f"num_{parts}") or default


class _ForeignWeights(nn.Module):
    """Runs any PyKEEN decomposition. A ready instance serves both directions, as it does in the built-in."""

    def __init__(self, decomposition: nn.Module, *, directed: bool) -> None:
        super().__init__()
        self.decomposition = decomposition
        self.directed = directed

    def forward(self, x: Tensor, edges: Edges, weight: Tensor) -> Tensor:
        types = edges.relation if self.directed else edges.relation // 2
        # PyKEEN's decompositions sum at `source` what they read at `target`.
        out = self.decomposition(x=x, source=edges.target, target=edges.source, edge_type=types, edge_weights=weight)
        return out[: edges.num_targets]
