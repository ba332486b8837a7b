from contextlib import nullcontext

import pytest
import torch

from pykeen_gnn.ops import draw_mask, portable_only
from tests.ops.suite import opcheck, with_threads

LIKE = torch.empty(0)


@pytest.mark.parametrize("backend", [nullcontext, portable_only])
@pytest.mark.parametrize("p", [0.0, 0.1, 0.5, 1.0])
def test_rate_and_scale(backend, p):
    with backend():
        keep, scale = draw_mask((5001, 64), p, LIKE)
    assert keep.float().mean().item() == pytest.approx(1 - p, abs=0.005)
    assert (keep.float().mean(dim=0) - (1 - p)).abs().max() < 0.04
    assert scale == (1 / (1 - p) if p < 1 else 0)


def test_elements_and_draws_are_uncorrelated():
    first, second = (draw_mask((1 << 20,), 0.5, LIKE).keep.float() * 2 - 1 for _ in range(2))
    for other in (second, *(first.roll(lag) for lag in (1, 2, 64, 200, 4096))):
        assert (first * other).mean().abs() < 0.005


def test_torch_seed_decides():
    def draw_keep_mask():
        torch.manual_seed(3)
        return draw_mask((300, 50), 0.3, LIKE).keep

    assert torch.equal(with_threads(1, draw_keep_mask), with_threads(2, draw_keep_mask))


def test_opcheck():
    opcheck("draw_mask", [4, 3], 0.5, LIKE)
    opcheck("apply_mask", torch.randn(4, 3), torch.rand(4, 3) > 0.5, 2.0)
