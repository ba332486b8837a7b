import pytest
import torch

from pykeen_gnn.ops import ACTIVATIONS, Mask, affine
from tests.ops.suite import check_op, gradcheck, opcheck

FUNCTIONS = {"identity": torch.clone, "relu": torch.relu, "tanh": torch.tanh}


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (700, 1), (513, 83)])
@pytest.mark.parametrize("masked", [False, True])
def test_against_dense_formula(activation, shape, masked):
    keep = torch.rand(shape) > 0.4
    mask = Mask(keep, 1.25) if masked else Mask()
    check_op(
        lambda x, slope, shift: affine(x, slope, shift, activation=activation, mask=mask),
        lambda x, slope, shift: FUNCTIONS[activation](x * slope + shift) * (keep * 1.25 if masked else 1),
        *(torch.randn(shape), torch.randn(shape[1]), torch.randn(shape[1])),
    )


def test_tanh_is_accurate_at_every_scale():
    x = torch.cat(
        [sign * torch.logspace(-20, 20, 2001) for sign in (1, -1)] + [torch.tensor([0, torch.inf, torch.nan])]
    )
    result = affine(x[:, None], torch.ones(1), torch.zeros(1), activation="tanh")[:, 0]
    torch.testing.assert_close(result, x.double().tanh().float(), rtol=1e-6, atol=0, equal_nan=True)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradcheck_and_opcheck(activation):
    inputs, keep = [torch.randn(s, requires_grad=True) for s in ((5, 3), (3,), (3,))], torch.rand(5, 3) > 0.5
    gradcheck(lambda *xs: affine(*xs, activation=activation, mask=Mask(keep, 2.0)), *inputs)
    opcheck("affine", *inputs, activation, keep, 2.0)
