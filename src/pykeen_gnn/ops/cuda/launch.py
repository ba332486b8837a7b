"""Starting kernels, and the types and tiles that they work in."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..portable.precision import get_accumulator_dtype


def launch(kernel: Any, programs: int, *arguments: Any, warps: int = 4) -> None:
    """Run a kernel on its first argument's device. Strided tensors are copied, so results must be contiguous."""
    if programs:
        with torch.cuda.device_of(arguments[0]):
            kernel[(programs,)](*(x.contiguous() if torch.is_tensor(x) else x for x in arguments), num_warps=warps)


def allocate_sums(like: Tensor, *shape: int) -> Tensor:
    """Return an uninitialised tensor of the type in which ``like`` is summed."""
    return like.new_empty(shape, dtype=get_accumulator_dtype(like.dtype))


def get_accumulator_type(like: Tensor) -> tl.dtype:
    """Return Triton's name for the type in which ``like`` is summed."""
    return tl.float64 if like.dtype == torch.float64 else tl.float32


def compute_column_tiles(dimension: int, most: int = 64) -> tuple[int, int]:
    """Return how many tiles cover a row, and the tile size, which is a power of two."""
    columns = min(most, triton.next_power_of_2(max(1, dimension)))
    return triton.cdiv(dimension, columns), columns
