"""Dimensions that are whole vectors, for the ops whose rows are too short to spend time on a remainder."""

from torch import Tensor
from torch.nn.functional import pad

#: The elements in one of the CPU kernels' vectors.
LANES = 16


def pad_dimensions(x: Tensor, axes: int = 1) -> Tensor:
    """Fill the last axes with zeros up to multiples of 16."""
    padding = [side for size in reversed(x.shape[-axes:]) for side in (0, -size % LANES)]
    return pad(x, padding) if any(padding) else x


def check_padded_dimensions(*dimensions: int) -> None:
    """Reject dimensions that :func:`pad_dimensions` would change."""
    if any(dimension <= 0 or dimension % LANES for dimension in dimensions):
        raise ValueError(f"Dimensions must be positive multiples of {LANES}, but are {dimensions}.")
