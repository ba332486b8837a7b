import pytest
import torch

from pykeen_gnn.ops import moments
from tests.ops import test_moments as shared
from tests.ops.cuda.cases import check_bfloat16

KERNEL = "moments"
pytestmark = pytest.mark.usefixtures("kernel")


@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (256, 16), (131, 83)])
def test_against_dense_formula(shape):
    shared.test_against_dense_formula(shape)


def test_a_large_mean_does_not_swamp_the_variance():
    x = 1000 + torch.randn(2000, 3)
    torch.testing.assert_close(moments(x)[1].double(), x.double().var(0, correction=0), rtol=1e-3, atol=0)


def test_bfloat16_is_summed_in_float32():
    check_bfloat16(lambda x: torch.stack(moments(x)), 1 + torch.randn(600, 5))
