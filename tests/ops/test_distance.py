import pytest
import torch

from pykeen_gnn.ops import l1_distance
from tests.ops.suite import check_op, gradcheck, opcheck


@pytest.mark.parametrize("shape", [(0, 3, 2), (1, 1, 1), (33, 70, 19), (5, 32, 130)])
def test_against_dense_formula(shape):
    m, n, dimension = shape
    a, b = torch.randn(m, dimension).mul(3).round(), torch.randn(n, dimension).mul(3).round()  # with exact ties
    check_op(l1_distance, lambda a, b: (a[:, None] - b).abs().sum(-1), a, b)


def test_gradcheck_and_opcheck():
    a, b = torch.randn(3, 5, requires_grad=True), torch.randn(4, 5, requires_grad=True)
    gradcheck(l1_distance, a, b)
    opcheck("l1_distance", a, b)
