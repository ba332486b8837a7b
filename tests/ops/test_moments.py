import pytest
import torch

from pykeen_gnn.ops import moments
from tests.ops.suite import check_op, gradcheck, opcheck


@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (256, 16), (1001, 83)])
def test_against_dense_formula(shape):
    check_op(
        lambda x: torch.stack(moments(x)),
        lambda x: torch.stack([x.mean(0), (x - x.mean(0)).square().mean(0)]),
        torch.randn(shape),
    )


def test_a_large_mean_does_not_swamp_the_variance():
    x = 1000 + torch.randn(20_000, 3)
    torch.testing.assert_close(moments(x)[1].double(), x.double().var(0, correction=0), rtol=1e-3, atol=0)


def test_gradcheck_and_opcheck():
    gradcheck(moments, torch.randn(6, 3))
    opcheck("moments", torch.randn(6, 3, requires_grad=True))
