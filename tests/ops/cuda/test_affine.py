import pytest
import torch

from pykeen_gnn.ops import ACTIVATIONS, Mask, affine
from tests.ops import test_affine as shared
from tests.ops.cuda.cases import check_bfloat16, list_cases

KERNEL = "affine"
pytestmark = pytest.mark.usefixtures("kernel")


@pytest.mark.parametrize(
    ("activation", "shape", "masked"),
    list_cases(ACTIVATIONS, [(0, 3), (1, 1), (130, 1), (70, 83), (130, 83)], [False, True]),
)
def test_against_dense_formula(activation, shape, masked):
    shared.test_against_dense_formula(activation, shape, masked)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-6), (torch.float64, 1e-14)])
def test_tanh_is_accurate_at_every_scale(dtype, tolerance):
    sizes = torch.cat([torch.logspace(-20, 20, 1022), torch.linspace(0, 1, 1024), torch.tensor([torch.inf, torch.nan])])
    x = torch.cat([sizes, -sizes]).view(-1, 64).to(dtype)
    result = affine(x, torch.ones(64), torch.zeros(64), activation="tanh")
    torch.testing.assert_close(result, x.double().tanh().to(dtype), rtol=tolerance, atol=0, equal_nan=True)


def test_bfloat16_is_summed_in_float32():
    mask, inputs = Mask(torch.rand(300, 9) > 0.4, 1.25), (torch.randn(300, 9), torch.randn(9), torch.randn(9))
    check_bfloat16(lambda *xs: affine(*xs, activation="tanh", mask=mask), *inputs)
