"""Reading the settings that all encoders have."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from class_resolver.contrib.torch import activation_resolver
from pykeen.nn import Representation, weighting
from torch import nn

from ..errors import ArgumentError
from ..validation import check_keys, check_positive, get_defaults, resolve_choice

#: The weightings of PyKEEN's that our layers compute themselves.
FUSED_WEIGHTINGS: dict[type, str] = {
    weighting.SymmetricEdgeWeighting: "symmetric",
    weighting.InverseInDegreeEdgeWeighting: "inverse_in_degree",
    weighting.InverseOutDegreeEdgeWeighting: "inverse_out_degree",
}
_GENERAL = tuple(inspect.signature(Representation).parameters)


def check_representation_keys(cls: type, keys: Iterable[str]) -> None:
    """Reject what neither this representation nor every one of PyKEEN's takes."""
    check_keys(cls.__name__, keys, [*_GENERAL, *get_defaults(cls)])


def resolve_layer_dimensions(
    input_dim: int, dims: int | Sequence[int] | None, num_layers: int | None, *, default_layers: int = 1
) -> list[int]:
    """Return the input's dimension, and then each layer's."""
    count = default_layers if num_layers is None else num_layers
    if not isinstance(dims, Sequence):
        dims = [input_dim if dims is None else dims] * count
    if num_layers not in (None, len(dims)) or (count and not dims):
        raise ArgumentError(f"dims lists {len(dims)} dimensions, but needs one for each of {count} layers.")
    for dimension in dims:
        check_positive(dims=dimension)
    return [input_dim, *dims]


def make_activation(hint: Any, kwargs: Mapping[str, Any] | None) -> nn.Module:
    """Build any torch activation, or ``identity``."""
    if isinstance(hint, str):
        hint = resolve_choice("activation", hint, {"identity": nn.Identity, **activation_resolver.lookup_dict})
    return activation_resolver.make(hint, kwargs)
