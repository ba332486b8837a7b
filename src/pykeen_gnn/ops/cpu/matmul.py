"""The dense product, by whichever routine is fastest for the processor and the type."""

import numpy as np
import torch
from torch import Tensor

from ..buffers import empty
from .dropout import masked_sum
from .gemm import gemm
from .launch import Array, kernel
from .team import ThreadContext, get_thread_range
from .vectors import LANES, transpose

#: torch multiplies float32 through MKL, which is slow on AMD processors with AVX-512: on two EPYC cores and this
#: package's shapes it gave 110 to 180 GFLOP/s. torch's oneDNN gave 180 to 310, since it copies and transposes.
_HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
_IS_AMD = "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")
#: On a Xeon, ``gemm`` wins only where a long row-major factor meets a small one: by 10 to 25 % at 40,943 rows.
_MIN_INTEL_ROWS, _MAX_INTEL_DIMENSION = 8192, 256
#: Below this many multiplications, torch's smaller overhead wins.
_MIN_WORK = 1 << 23


def matmul(a: Tensor, b: Tensor, base: Tensor | None, keep: Tensor | None, scale: float) -> Tensor:
    """Return ``base + (a @ b) · keep · scale``."""
    out = empty((len(a), b.shape[1]), a)
    matmul_into(out, a, b, base, keep, scale)
    return out


def matmul_into(
    out: Tensor, a: Tensor, b: Tensor, base: Tensor | None = None, keep: Tensor | None = None, scale: float = 1.0
) -> None:
    """Write the same to the contiguous ``out``."""
    (m, k), n = a.shape, b.shape[1]
    large = m * k * n >= _MIN_WORK
    is_tall = m >= _MIN_INTEL_ROWS and max(k, n) <= _MAX_INTEL_DIMENSION and a.is_contiguous()
    if large and _HAS_AVX512 and (_IS_AMD or is_tall) and a.dtype == b.dtype == torch.float32 and m >= 8 and n >= 24:
        gemm(out, a, b, base, keep, scale)
        return
    if large and a.dtype == torch.bfloat16 and a.T.is_contiguous() and LANES <= n < min(k, m):
        # With the large factor on the right, bfloat16 gave 750 GFLOP/s against 420.
        _transpose(out, torch.mm(b.T, a.T, out=empty((n, m), a)))
    else:
        torch.mm(a, b, out=out)
    if base is not None or keep is not None:
        masked_sum(out, out, base, keep, scale)


@kernel
def _transpose(team: ThreadContext, out: Array, x: Array) -> None:
    rows, columns = out.shape
    for tile in get_thread_range(team, -(-rows // LANES)):
        for step in range(0, columns, LANES):
            i, j = min(np.int64(tile) * LANES, rows - LANES), min(step, columns - LANES)  # the last squares overlap
            transpose(out, i * columns + j, columns, x, j * rows + i, rows)
