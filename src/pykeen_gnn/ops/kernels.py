"""Which Triton kernels run: those that have passed their tests on a GPU, or on request all."""

import functools
import logging
from types import SimpleNamespace
from typing import cast

import torch

from . import portable
from .portable.precision import run_in_float32
from .protocol import Backend

logger = logging.getLogger(__name__)

#: The kernels that have passed ``tests/ops/cuda`` on real hardware, and with which types. To make one the default, add
#: its line. ``expand_frontier`` has the type int64.
VERIFIED: dict[str, tuple[torch.dtype, ...]] = {
    "segment_product": (torch.float32, torch.float64),  # H100
}
#: The functions that each kernel replaces. A gradient goes with its op.
KERNELS = {
    "segment_product": ("segment_product",),
    "edge_scores": ("edge_scores",),
    "relational_max": ("relational_max", "relational_max_gradients"),
    "label_loss": ("label_loss",),
    "expand_frontier": ("expand_frontier",),
    "aggregate_with_attention": ("aggregate_with_attention", "aggregate_with_attention_gradients"),
    "top_k": ("top_k", "top_k_gradient"),
    "fused_gru": ("fused_gru", "fused_gru_gradients"),
    "rank_counts": ("rank_counts",),
    "affine": ("affine", "affine_gradients"),
    "moments": ("moments",),
}
#: These write to an argument, so they cannot be given a wider copy of it.
_IN_PLACE = ("label_loss", "fused_gru")
#: The types that kernels take.
DTYPES = (torch.float32, torch.float64, torch.bfloat16, torch.int64)


@functools.cache
def create_cuda_backend(device: torch.device, dtype: torch.dtype, unverified: bool) -> Backend:
    """Return the portable back end with the chosen kernels instead of its own functions."""
    if not _can_run_triton(device):
        return portable
    from . import cuda

    chosen = {name: getattr(portable, name) for name in portable.__all__}
    for kernel, names in KERNELS.items():
        verified = VERIFIED.get(kernel, ())
        if unverified or dtype in verified:
            chosen |= {name: getattr(cuda, name) for name in names}
        elif dtype == torch.bfloat16 and torch.float32 in verified and kernel not in _IN_PLACE:
            chosen |= {name: run_in_float32(getattr(cuda, name)) for name in names}
    return cast(Backend, SimpleNamespace(**chosen))


@functools.cache
def _can_run_triton(device: torch.device) -> bool:
    """Try a kernel on one edge. Triton needs a C compiler and a recent GPU, and torch itself needs neither."""
    one = torch.ones(1, 1, device=device)
    offsets = torch.arange(2, device=device)
    table = torch.zeros(3, 1, dtype=torch.int32, device=device)
    terms = torch.zeros(1, 1, 2, dtype=torch.long)
    try:
        from . import cuda

        cuda.segment_product(one, one, one[0], offsets, table, terms, 1)
    except Exception as error:
        logger.warning("Triton cannot run on %s, so a slower torch version does: %s", device, error)
        return False
    return True
